/* Every call, up to Python 3.11, through the interpreter's hook for evaluating frames (PEP 523).
 * The hook is one for all threads, and each zone's handle lies on the C stack. */
#include "calls.h"

#if TL_PYTHON_MINOR < 12

#include <pthread.h>

static _PyFrameEvalFunction next_evaluator;
static bool is_on, is_linked;

static PyObject *evaluate(PyThreadState *thread, tl_py_frame *frame, int throws);

/* Another tool may have put its evaluator in front of ours. Ours then stays in the chain, since
 * that tool calls it, and only passes frames on. */
static void link_evaluator(bool wanted) {
    PyInterpreterState *interpreter = PyInterpreterState_Get();
    _PyFrameEvalFunction first = _PyInterpreterState_GetEvalFrameFunc(interpreter);
    if (wanted && (!is_linked || first == _PyEval_EvalFrameDefault)) {
        next_evaluator = first == evaluate ? next_evaluator : first;
        _PyInterpreterState_SetEvalFrameFunc(interpreter, evaluate);
        is_linked = true;
    } else if (!wanted && first == evaluate) {
        _PyInterpreterState_SetEvalFrameFunc(interpreter, next_evaluator);
        is_linked = false;
    }
}

#if TL_PYTHON_MINOR == 11

/* 3.11 specialises a subscript into a jump to __getitem__ that passes the hook by. In tracing mode
 * it runs no specialised instruction, and that mode needs no trace function. */
static void set_tracing_mode(PyThreadState *thread) {
    bool wanted = is_on || thread->c_tracefunc || thread->c_profilefunc;
    thread->cframe->use_tracing = wanted && !thread->tracing ? 255 : 0;
}

/* Such a function's own call only makes the generator, which then owns the frame. */
static bool only_makes_generator(const tl_py_frame *frame) {
    return tl_py_code_can_suspend(frame->f_code) && frame->owner != FRAME_OWNED_BY_GENERATOR;
}

/* Without a hook, 3.11 needs no C stack for a Python call, so programs may recurse further than the
 * stack would hold with one. The lower half is left to them. */
static bool stack_is_low(void) {
    static TL_PY_THREAD_LOCAL uintptr_t bottom, reserve;
    if (!TL_PY_LIKELY(bottom)) {
        pthread_attr_t attributes;
        void *address = NULL;
        size_t size = 0;
        if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
            (void)pthread_attr_getstack(&attributes, &address, &size);
            (void)pthread_attr_destroy(&attributes);
        }
        bottom = (uintptr_t)address | 1;
        reserve = size / 2;
    }
    return (uintptr_t)__builtin_frame_address(0) - bottom < reserve;
}

#else

static void set_tracing_mode(PyThreadState *Py_UNUSED(thread)) {}

static bool only_makes_generator(const tl_py_frame *Py_UNUSED(frame)) {
    return false;
}

static bool stack_is_low(void) {
    return false;
}

#endif

/* The hook cannot be lifted for one thread alone, so the trace says that all have a gap. */
static __attribute__((noinline, cold)) PyObject *evaluate_unhooked(PyThreadState *thread,
                                                                   tl_py_frame *frame, int throws) {
    link_evaluator(false);
    if (!is_linked)
        TICKLINE_LOG(TICKLINE_SEVERITY_WARNING, 0,
                     "Python calls are not recorded until this deep recursion returns");
    PyObject *result = next_evaluator(thread, frame, throws);
    link_evaluator(is_on);
    return result;
}

static PyObject *evaluate(PyThreadState *thread, tl_py_frame *frame, int throws) {
    /* What a debugger's or another profiler's callback runs is not the program. */
    if (!is_on || thread->tracing || only_makes_generator(frame))
        return next_evaluator(thread, frame, throws);
    if (stack_is_low())
        return evaluate_unhooked(thread, frame, throws);
    set_tracing_mode(thread);
    tickline_zone zone = tl_py_call_begin(frame->f_code);
    PyObject *result = next_evaluator(thread, frame, throws);
    tickline_zone_end(zone);
    return result;
}

bool tl_py_calls_switch(bool on) {
    is_on = on;
    link_evaluator(on);
    for (PyThreadState *thread = PyInterpreterState_ThreadHead(PyInterpreterState_Get()); thread;
         thread = PyThreadState_Next(thread))
        set_tracing_mode(thread);
    return true;
}

#endif
