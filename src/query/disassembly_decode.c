#include "query/disassembly_decode.h"

#include "os/library.h"

#include <capstone.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define QUOTED(word) #word
#define LIBRARY_OF(version) "libcapstone.so." QUOTED(version)
#define LIBRARY                                                                                    \
    LIBRARY_OF(CS_API_MAJOR) /* its structs differ from one major version to the next              \
                              */

#define FUNCTIONS(X) X(cs_open) X(cs_close) X(cs_option) X(cs_malloc) X(cs_free) X(cs_disasm_iter)

enum { MACHINE_X86 = 3, MACHINE_X86_64 = 62, MACHINE_AARCH64 = 183 };

/* Capstone 4 fills some of its tables at their first use, with no lock. So this is held from the
 * opening of a decoder to its closing. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static struct {
    bool is_loaded;
#define AS_MEMBER(name) __typeof__(name) *(name);
    FUNCTIONS(AS_MEMBER)
} capstone;

struct tl_decoder {
    uint32_t machine;
    csh handle;
    cs_insn *instruction;
};

static bool load(tl_error *error) {
#define AS_WANTED(name) {#name, &capstone.name},
    const tl_os_wanted wanted[] = {FUNCTIONS(AS_WANTED)};
    const char *why = capstone.is_loaded ? NULL : tl_os_load(LIBRARY, wanted, TL_COUNT(wanted));
    capstone.is_loaded = !why;
    return !why || tl_error_set(error, "disassembly needs Capstone, which did not load: %s", why);
}

static bool start(tl_decoder *self, bool att, tl_error *error) {
    bool is_arm = self->machine == MACHINE_AARCH64;
    if (!is_arm && self->machine != MACHINE_X86_64 && self->machine != MACHINE_X86)
        return tl_error_set(error, "only x86 and AArch64 are disassembled, not ELF machine %u",
                            self->machine);
    if (!load(error))
        return false;
    cs_mode mode = is_arm ? CS_MODE_ARM : self->machine == MACHINE_X86 ? CS_MODE_32 : CS_MODE_64;
    if (capstone.cs_open(is_arm ? CS_ARCH_ARM64 : CS_ARCH_X86, mode, &self->handle) != CS_ERR_OK)
        return tl_error_set(error, "this build of Capstone lacks ELF machine %u", self->machine);
    if (att && !is_arm)
        (void)capstone.cs_option(self->handle, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT);
    (void)capstone.cs_option(self->handle, CS_OPT_DETAIL, CS_OPT_ON);
    self->instruction = capstone.cs_malloc(self->handle);
    return self->instruction || tl_error_set(error, "out of memory");
}

tl_decoder *tl_decoder_open(uint32_t machine, bool att, tl_error *error) {
    tl_decoder *self = calloc(1, sizeof *self);
    if (!self) {
        tl_error_set(error, "out of memory");
        return NULL;
    }
    self->machine = machine;
    pthread_mutex_lock(&lock);
    if (start(self, att, error))
        return self;
    tl_decoder_close(self);
    return NULL;
}

void tl_decoder_close(tl_decoder *decoder) {
    if (!decoder)
        return;
    if (decoder->instruction)
        capstone.cs_free(decoder->instruction, 1);
    if (decoder->handle)
        (void)capstone.cs_close(&decoder->handle);
    pthread_mutex_unlock(&lock);
    free(decoder);
}

/* Of a ModRM byte with what it calls for: a SIB byte and a displacement. */
static size_t operand_size(const uint8_t *modrm) {
    unsigned mode = modrm[0] >> 6, base = modrm[0] & 7;
    bool has_sib = mode != 3 && base == 4;
    base = has_sib ? modrm[1] & 7 : base;
    return 1U + has_sib + (mode == 1 ? 1U : mode == 2 || (mode == 0 && base == 5) ? 4U : 0U);
}

/* The size of an x86-64 instruction with a VEX or EVEX prefix, or of one from the escapes that new
 * extensions use; otherwise 0. Their forms are regular, so the size is plain even where Capstone
 * does not know the instruction, and what follows is then read from its true start. */
static size_t regular_size(const uint8_t *given, size_t size) {
    enum { MOST_PREFIXES = 5, EVEX = 0x62, LONG_VEX = 0xc4, SHORT_VEX = 0xc5, ESCAPE = 0x0f };
    static const uint8_t prefixes[] = {0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65, 0x66, 0x67, 0xf2, 0xf3};
    uint8_t bytes[16] = {0};
    memcpy(bytes, given, tl_min(size, sizeof bytes));
    const uint8_t *at = bytes;
    while (at < bytes + MOST_PREFIXES && (memchr(prefixes, *at, sizeof prefixes) || *at >> 4 == 4))
        at++;
    unsigned map = 1;
    if (*at == EVEX || *at == LONG_VEX) {
        map = at[1] & 7;
        at += *at == EVEX ? 4 : 3;
    } else if (*at == SHORT_VEX) {
        at += 2;
    } else if (*at == ESCAPE && (at[1] == 0x38 || at[1] == 0x3a)) {
        map = at[1] == 0x38 ? 2 : 3;
        at += 2;
    } else if (*at == ESCAPE && (at[1] == 0x01 || at[1] == 0x1e || at[1] == 0xae)) {
        at++;
    } else {
        return 0;
    }
    unsigned opcode = *at++;
    if (map == 1 && opcode == 0x77) /* vzeroupper and vzeroall have no operands */
        return (size_t)(at - bytes);
    bool has_byte =
        map == 3 || (map == 1 && ((opcode >= 0x70 && opcode <= 0x73) || opcode == 0xc2 ||
                                  (opcode >= 0xc4 && opcode <= 0xc6)));
    return (size_t)(at - bytes) + operand_size(at) + has_byte;
}

static uint64_t target_of(const tl_decoder *self) {
    const cs_detail *detail = self->instruction->detail;
    bool branches = false;
    for (size_t i = 0; i < detail->groups_count; i++)
        branches |= detail->groups[i] == CS_GRP_JUMP || detail->groups[i] == CS_GRP_CALL ||
                    detail->groups[i] == CS_GRP_BRANCH_RELATIVE;
    if (self->machine != MACHINE_AARCH64) {
        const cs_x86_op *only = detail->x86.op_count == 1 ? detail->x86.operands : NULL;
        return branches && only && only->type == X86_OP_IMM ? (uint64_t)only->imm : 0;
    }
    const cs_arm64 *arm = &detail->arm64;
    const cs_arm64_op *last = arm->op_count ? &arm->operands[arm->op_count - 1] : NULL;
    return branches && last && last->type == ARM64_OP_IMM ? (uint64_t)last->imm : 0;
}

void tl_decoder_take(tl_decoder *decoder, const uint8_t *bytes, size_t size, uint64_t address,
                     tl_decoded *decoded) {
    size_t expected = decoder->machine == MACHINE_AARCH64  ? 4
                      : decoder->machine == MACHINE_X86_64 ? regular_size(bytes, size)
                                                           : 0;
    const cs_insn *own = decoder->instruction;
    size_t rest = size;
    if (!capstone.cs_disasm_iter(decoder->handle, &bytes, &rest, &address, decoder->instruction) ||
        (expected && own->size != expected)) {
        *decoded = (tl_decoded){(uint32_t)tl_min(tl_max(expected, 1), size), .text = "(unknown)"};
        return;
    }
    *decoded = (tl_decoded){own->size, true, .target = target_of(decoder)};
    (void)snprintf(decoded->text, sizeof decoded->text, "%s%s%s", own->mnemonic,
                   own->op_str[0] ? " " : "", own->op_str);
}
