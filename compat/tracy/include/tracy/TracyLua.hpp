/* Tracy's table of functions for Lua scripts, and its hook. Include Lua's headers first. The manual
 * is docs/tracy-headers.md. */
#ifndef TICKLINE_TRACY_LUA_HPP
#define TICKLINE_TRACY_LUA_HPP

/* Tracy's headers are silent under warnings that these are not written for. */
#if __INCLUDE_LEVEL__ && !defined(TICKLINE_TRACY_WARN)
#pragma GCC system_header
#endif

#include "../client/TracyProfiler.hpp"

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wshadow"

#ifdef TRACY_ENABLE

/* Empty if the argument is neither text nor a number. */
static inline tickline_text tickline_tracy_lua_text(lua_State *lua, int at) {
    size_t size = 0;
    const char *text = lua_tolstring(lua, at, &size);
    return tickline_inline_sized(text ? text : "", text ? size : 0);
}

/* Scripts keep no handle, so their zones are pushed. `call` is null if no script is running. */
static inline void tickline_tracy_lua_begin(lua_State *lua, lua_Debug *call, tickline_text name,
                                            lua_Integer depth) {
    if (!tickline_tracy_is_on() || !call || !lua_getinfo(lua, "Snl", call)) {
        tickline_zone_push(&tickline_tracy_not_kept.site);
        return;
    }
    /* A script that came from a string has all of that as its source. */
    const char *file = call->source[0] == '@' ? call->source + 1 : call->short_src;
    const char *function = call->name ? call->name : call->short_src;
    tickline_site *site = tickline_tracy_allocated_site(___tracy_alloc_srcloc_name(
        call->currentline > 0 ? static_cast<uint32_t>(call->currentline) : 0, file, strlen(file),
        function, strlen(function), name.data, name.size, 0));
    tickline_zone_push_stack(site, TICKLINE_FRAMES_(depth), 0);
    tickline_tracy_give_back(site);
}

template <bool has_name, bool has_depth> static int tickline_tracy_lua_zone(lua_State *lua) {
    lua_Debug call;
    const lua_Integer depth =
        TICKLINE_TRACY_DEPTH_(has_depth ? lua_tointeger(lua, 1 + has_name) : TRACY_CALLSTACK);
    tickline_tracy_lua_begin(lua, lua_getstack(lua, 1, &call) ? &call : nullptr,
                             has_name ? tickline_tracy_lua_text(lua, 1) : TICKLINE_NO_TEXT_, depth);
    return 0;
}

static inline int tickline_tracy_lua_end(lua_State *) {
    tickline_zone_pop();
    return 0;
}

static inline int tickline_tracy_lua_attach(lua_State *lua) {
    const tickline_text text = tickline_tracy_lua_text(lua, 1);
    tickline_zone_text(tickline_zone_pushed(), text.data, text.size);
    return 0;
}

static inline int tickline_tracy_lua_rename(lua_State *lua) {
    const tickline_text text = tickline_tracy_lua_text(lua, 1);
    tickline_zone_name(tickline_zone_pushed(), text.data, text.size);
    return 0;
}

static inline int tickline_tracy_lua_message(lua_State *lua) {
    const tickline_text text = tickline_tracy_lua_text(lua, 1);
    ___tracy_emit_message(text.data, text.size, 0);
    return 0;
}

static inline int tickline_tracy_lua_leave(lua_State *lua) {
    tracy::Profiler::SectionLeave(static_cast<uint32_t>(lua_tointeger(lua, 1)));
    return 0;
}

#else

static inline int tickline_tracy_lua_nothing(lua_State *) {
    return 0;
}

/* The end of the call whose parenthesis is at `at`, or null if it has none. */
static inline char *tickline_tracy_lua_skip(char *at) {
    char quote = '\0';
    for (size_t depth = 0; *at; at++) {
        if (quote && *at == '\\' && at[1])
            at++;
        else if (quote ? *at == quote : *at == '"' || *at == '\'')
            quote = quote ? '\0' : *at;
        else if (!quote && *at == '(')
            depth++;
        else if (!quote && *at == ')' && !--depth)
            return at + 1;
    }
    return nullptr;
}

#endif

static inline int tickline_tracy_lua_enter(lua_State *lua) {
    lua_pushinteger(lua, TICKLINE_TRACY_OR_(0, tracy::Profiler::SectionEnter(
                                                   static_cast<uint16_t>(lua_tointeger(lua, 2)),
                                                   "%s", tickline_tracy_lua_text(lua, 1).data)));
    return 1;
}

#define TICKLINE_TRACY_LUA_(...) TICKLINE_TRACY_OR_(tickline_tracy_lua_nothing, __VA_ARGS__)
static const struct {
    const char *name;
    lua_CFunction function;
} tickline_tracy_lua_table[] = {
    {"ZoneBegin", TICKLINE_TRACY_LUA_(tickline_tracy_lua_zone<false, false>)},
    {"ZoneBeginN", TICKLINE_TRACY_LUA_(tickline_tracy_lua_zone<true, false>)},
    {"ZoneBeginS", TICKLINE_TRACY_LUA_(tickline_tracy_lua_zone<false, true>)},
    {"ZoneBeginNS", TICKLINE_TRACY_LUA_(tickline_tracy_lua_zone<true, true>)},
    {"ZoneEnd", TICKLINE_TRACY_LUA_(tickline_tracy_lua_end)},
    {"ZoneText", TICKLINE_TRACY_LUA_(tickline_tracy_lua_attach)},
    {"ZoneName", TICKLINE_TRACY_LUA_(tickline_tracy_lua_rename)},
    {"Message", TICKLINE_TRACY_LUA_(tickline_tracy_lua_message)},
    {"SectionEnter", tickline_tracy_lua_enter},
    {"SectionLeave", TICKLINE_TRACY_LUA_(tickline_tracy_lua_leave)},
};

namespace tracy {

static inline void LuaRegister(lua_State *lua) {
    lua_newtable(lua);
    for (const auto &entry : tickline_tracy_lua_table) {
        lua_pushcfunction(lua, entry.function);
        lua_setfield(lua, -2, entry.name);
    }
    lua_setglobal(lua, "tracy");
}

#ifdef TRACY_ENABLE

static inline void LuaRemove(char *) {}

/* Lua 5.1 tells of a tail call as of any other, and has an event for its return. Later ones tell of
 * neither in these ways. */
static inline void LuaHook(lua_State *lua, lua_Debug *call) {
    if (call->event == LUA_HOOKCALL)
        tickline_tracy_lua_begin(lua, call, TICKLINE_NO_TEXT_, 0);
    else if (call->event == LUA_HOOKRET)
        tickline_zone_pop();
#ifdef LUA_HOOKTAILRET
    else if (call->event == LUA_HOOKTAILRET)
        tickline_zone_pop();
#endif
}

#else

/* Blanks the script's calls of the functions above. Its lines keep their numbers. */
static inline void LuaRemove(char *script) {
    while ((script = strstr(script, "tracy.")) != nullptr) {
        char *at = script;
        script += sizeof "tracy." - 1;
        for (const auto &entry : tickline_tracy_lua_table) {
            const size_t size = strlen(entry.name);
            const char *end = strncmp(script, entry.name, size) == 0 && script[size] == '('
                                  ? tickline_tracy_lua_skip(script + size)
                                  : nullptr;
            if (end && entry.function == tickline_tracy_lua_enter)
                *at++ = '0'; /* its result */
            for (; end && at < end; at++)
                *at = *at == '\n' ? '\n' : ' ';
        }
    }
}

static inline void LuaHook(lua_State *, lua_Debug *) {}

#endif

} // namespace tracy

#pragma GCC diagnostic pop

#endif
