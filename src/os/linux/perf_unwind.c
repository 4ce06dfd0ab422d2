/* Walking a copied stack. libdw finds and runs a frame's table; this keeps the rules that result,
 * so that a frame seen before costs a few loads. libdwfl's own walk keeps nothing between frames.
 */
#include "os/linux/perf.h"
#include "os/linux/perf_binary.h"

#include <dwarf.h>
#include <stdlib.h>

enum { KEPT_RULES = 1 << 13, EXPRESSION_DEPTH = 16 };

/* Where the caller's registers are, at one address. */
typedef struct {
    uint64_t serial, address;
    Dwarf_Frame *frame; /* null if no table has the address */
    Dwarf_Op *cfa;
    size_t cfa_length;
    int return_register;
    bool is_signal, is_outermost;
    uint64_t saved,
        computed; /* a bit for each register: it is at an offset, or has an expression */
    int32_t offsets[TL_PERF_REGISTERS];
} rule;

struct tl_os_unwinder {
    uint64_t registers[TL_PERF_REGISTERS]; /* by DWARF number */
    uint64_t stack_start;
    tl_text stack;
    rule rules[KEPT_RULES]; /* each address has one place, and takes it over */
};

tl_os_unwinder *tl_os_unwinder_make(void) {
    return calloc(1, sizeof(tl_os_unwinder));
}

void tl_os_unwinder_free(tl_os_unwinder *unwinder) {
    for (size_t i = 0; unwinder && i < KEPT_RULES; i++)
        free(unwinder->rules[i].frame);
    free(unwinder);
}

void tl_os_unwinder_start(tl_os_unwinder *unwinder, const tl_os_stack_copy *copy) {
    static const uint8_t numbers[TL_PERF_REGISTERS] = {TL_PERF_DWARF_NUMBERS};
    for (size_t i = 0; i < TL_PERF_REGISTERS; i++)
        unwinder->registers[numbers[i]] = copy->registers[i];
    unwinder->stack_start = unwinder->registers[TL_DWARF_SP];
    unwinder->stack = copy->bytes;
}

static bool load(const tl_os_unwinder *self, uint64_t address, uint64_t *value) {
    uint64_t offset = address - self->stack_start;
    if (offset > self->stack.size || self->stack.size - offset < sizeof *value)
        return false;
    memcpy(value, self->stack.data + offset, sizeof *value);
    return true;
}

/* ---- Expressions, as far as compilers, linkers and signal frames use them ---- */

static bool operand_of(const tl_os_unwinder *self, const Dwarf_Op *op, uint64_t cfa,
                       uint64_t *value) {
    uint64_t number = TL_PERF_REGISTERS;
    *value = 0;
    if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31) {
        number = op->atom - (unsigned)DW_OP_breg0;
        *value = op->number;
    } else if (op->atom == DW_OP_bregx || op->atom == DW_OP_regx) {
        number = op->number;
        *value = op->atom == DW_OP_bregx ? op->number2 : 0;
    } else if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31) {
        *value = op->atom - (unsigned)DW_OP_lit0;
        return true;
    } else if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts) {
        *value = op->number;
        return true;
    } else if (op->atom == DW_OP_call_frame_cfa) {
        *value = cfa;
        return true;
    }
    if (number < TL_PERF_REGISTERS)
        *value += self->registers[number];
    return number < TL_PERF_REGISTERS;
}

static bool combine(unsigned atom, uint64_t *left, uint64_t right) {
    switch (atom) {
    case DW_OP_plus:
        *left += right;
        return true;
    case DW_OP_minus:
        *left -= right;
        return true;
    case DW_OP_mul:
        *left *= right;
        return true;
    case DW_OP_and:
        *left &= right;
        return true;
    case DW_OP_shl:
        *left = right < 64 ? *left << right : 0;
        return true;
    case DW_OP_ge:
        *left = (int64_t)*left >= (int64_t)right;
        return true;
    default:
        return atom == DW_OP_drop;
    }
}

static bool evaluate(const tl_os_unwinder *self, const Dwarf_Op *ops, size_t count, uint64_t cfa,
                     uint64_t *result) {
    uint64_t values[EXPRESSION_DEPTH];
    size_t depth = 0;
    for (const Dwarf_Op *op = ops; op < ops + count && op->atom != DW_OP_stack_value; op++) {
        if (depth < EXPRESSION_DEPTH && operand_of(self, op, cfa, &values[depth]))
            depth++;
        else if (depth && op->atom == DW_OP_plus_uconst)
            values[depth - 1] += op->number;
        else if (depth > 1 && combine(op->atom, &values[depth - 2], values[depth - 1]))
            depth--;
        else if (!depth || op->atom != DW_OP_deref ||
                 !load(self, values[depth - 1], &values[depth - 1]))
            return false;
    }
    *result = depth ? values[depth - 1] : 0;
    return depth;
}

static bool compute(const tl_os_unwinder *self, const rule *known, int number, uint64_t cfa,
                    uint64_t *value) {
    Dwarf_Op room[3], *ops;
    size_t count;
    uint64_t result;
    if (dwarf_frame_register(known->frame, number, room, &ops, &count) != 0 ||
        !evaluate(self, ops, count, cfa, &result))
        return false;
    if (ops[count - 1].atom != DW_OP_stack_value && ops[count - 1].atom != DW_OP_regx)
        return load(self, result, value);
    *value = result;
    return true;
}

/* ---- Rules ---- */

/* A register that the table calls undefined keeps its value: libdw says that of some that calls
 * preserve, and no sound table uses the others. */
static void learn_register(rule *made, int number) {
    Dwarf_Op room[3], *ops = NULL;
    size_t count = 0;
    if (dwarf_frame_register(made->frame, number, room, &ops, &count) != 0 || !count) {
        made->is_outermost |= number == made->return_register && ops;
    } else if (ops[0].atom == DW_OP_call_frame_cfa &&
               (count == 1 || (count == 2 && ops[1].atom == DW_OP_plus_uconst))) {
        made->saved |= UINT64_C(1) << number;
        made->offsets[number] = count == 2 ? (int32_t)ops[1].number : 0;
    } else {
        made->computed |= UINT64_C(1) << number;
    }
}

static const rule *rule_at(tl_os_unwinder *self, const tl_os_binary *binary, uint64_t address) {
    rule *known =
        &self->rules[((address + (binary->serial << 32)) * 0x9e3779b97f4a7c15 >> 40) % KEPT_RULES];
    if (known->serial == binary->serial && known->address == address)
        return known;
    free(known->frame);
    *known = (rule){.serial = binary->serial, .address = address};
    Dwarf_Frame *frame;
    if (dwarf_cfi_addrframe(binary->eh_frame, address, &frame) != 0 &&
        dwarf_cfi_addrframe(binary->debug_frame, address, &frame) != 0)
        return known;
    known->frame = frame;
    known->return_register = dwarf_frame_info(frame, NULL, NULL, &known->is_signal);
    known->is_outermost = known->return_register < 0 ||
                          known->return_register >= TL_PERF_REGISTERS ||
                          dwarf_frame_cfa(frame, &known->cfa, &known->cfa_length) != 0;
    for (int number = 0; number < TL_PERF_REGISTERS; number++)
        learn_register(known, number);
    return known;
}

static bool step_by_rule(tl_os_unwinder *self, const rule *known) {
    uint64_t cfa, callers[TL_PERF_REGISTERS];
    if (known->is_outermost || !evaluate(self, known->cfa, known->cfa_length, 0, &cfa))
        return false;
    memcpy(callers, self->registers, sizeof callers);
    callers[TL_DWARF_SP] = cfa;
    /* In an epilogue, a register that is back in place may still be listed below the stack. */
    for (uint64_t left = known->saved | known->computed; left; left &= left - 1) {
        int number = __builtin_ctzll(left);
        bool is_found = known->saved >> number & 1
                            ? load(self, cfa + (uint64_t)known->offsets[number], &callers[number])
                            : compute(self, known, number, cfa, &callers[number]);
        if (!is_found && number == known->return_register)
            return false;
    }
    callers[TL_DWARF_PC] = callers[known->return_register] & TL_CODE_ADDRESS_MASK;
    bool has_moved = callers[TL_DWARF_SP] != self->registers[TL_DWARF_SP] ||
                     callers[TL_DWARF_PC] != self->registers[TL_DWARF_PC];
    memcpy(self->registers, callers, sizeof callers);
    return has_moved;
}

static bool step_by_frame_pointer(tl_os_unwinder *self) {
    uint64_t *registers = self->registers, frame = registers[TL_DWARF_FP];
    if (frame < registers[TL_DWARF_SP] || !load(self, frame, &registers[TL_DWARF_FP]) ||
        !load(self, frame + 8, &registers[TL_DWARF_PC]))
        return false;
    registers[TL_DWARF_PC] &= TL_CODE_ADDRESS_MASK;
    registers[TL_DWARF_SP] = frame + 16;
    return true;
}

uint64_t tl_os_unwinder_step(tl_os_unwinder *unwinder, const tl_os_binary *binary,
                             uint64_t address) {
    const rule *known = binary ? rule_at(unwinder, binary, address) : NULL;
    bool has_table = known && known->frame;
    if (!(has_table ? step_by_rule(unwinder, known) : step_by_frame_pointer(unwinder)))
        return 0;
    /* A signal came between two instructions, and its frame has the very one. */
    uint64_t caller = unwinder->registers[TL_DWARF_PC];
    return caller && !(has_table && known->is_signal) ? caller - 1 : caller;
}
