#include "runtime/crash.h"

static const tl_crash_saver *_Atomic savers[TL_SAVERS];

static bool has_savers(void) {
    bool any = false;
    for (size_t i = 0; i < TL_SAVERS; i++)
        any |= savers[i] != NULL;
    return any;
}

static void save_all(bool fatal) {
    for (size_t i = 0; i < TL_SAVERS; i++) {
        const tl_crash_saver *saver = savers[i];
        if (saver)
            saver->save(fatal);
    }
}

void tl_crash_step_in_front(void) {
    if (has_savers())
        tl_os_crash_watch(save_all);
}

static void on_first_use(void **thread_word) {
    if (thread_word && has_savers())
        tl_os_crash_prepare_thread(thread_word);
    tl_crash_step_in_front();
    for (size_t i = 0; i < TL_SAVERS && thread_word; i++) {
        const tl_crash_saver *saver = savers[i];
        if (saver && saver->on_thread)
            saver->on_thread();
    }
}

void tl_crash_watch(tl_probe *probe, tl_saver_kind kind, const tl_crash_saver *saver) {
    static void *main_stack; /* other threads get theirs with their pens, which are reused */
    savers[kind] = saver;
    probe->on_first_use = on_first_use;
    if (saver && tl_os_thread_id() == tl_os_process_id())
        tl_os_crash_prepare_thread(&main_stack);
    if (!has_savers())
        tl_os_crash_unwatch();
    tl_crash_step_in_front(); /* another may have come meanwhile */
}

void tl_crash_leave_parent(void) {
    bool had_savers = has_savers();
    tl_os_crash_forget();
    for (size_t i = 0; i < TL_SAVERS; i++)
        savers[i] = NULL;
    if (had_savers)
        tl_os_crash_unwatch();
}
