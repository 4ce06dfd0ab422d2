/* Runs a script that is marked up for Tracy, and another under the hook. It prints the first as
 * LuaRemove leaves it. */
#include <lua.hpp>

#include <tracy/TracyLua.hpp>

static char marked[] =
    "local id = tracy.SectionEnter('level', 2)\n"
    "local function step() tracy.ZoneBegin() tracy.ZoneText(':)') tracy.ZoneEnd() end\n"
    "tracy.ZoneBeginNS('outer', 2) step()\n"
    "tracy.ZoneBeginN('old') tracy.ZoneName('new') tracy.ZoneText(nil) tracy.ZoneEnd()\n"
    "tracy.Message(tostring(1)) tracy.ZoneEnd() tracy.SectionLeave(id)";

static const char hooked[] = "local function leaf() end\n"
                             "local function tail() return leaf() end\n"
                             "leaf() tail()";

static bool run(lua_State *lua, const char *script, const char *name) {
    return luaL_loadbuffer(lua, script, strlen(script), name) == 0 && lua_pcall(lua, 0, 0, 0) == 0;
}

int main() {
    lua_State *lua = luaL_newstate();
    luaL_openlibs(lua);
    tracy::LuaRegister(lua);
    bool ran = run(lua, marked, "@marked.lua");
    tracy::LuaRemove(marked);
    puts(marked);
    lua_sethook(lua, tracy::LuaHook, LUA_MASKCALL | LUA_MASKRET, 0);
    ran = ran && run(lua, hooked, "@hooked.lua");
    lua_close(lua);
    return !ran;
}
