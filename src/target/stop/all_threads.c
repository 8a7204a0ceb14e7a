#include "target/stop/all_threads.h"

#include "target/target.h"

bool all_threads_take(pid_t pid, struct thread_taker taker, GError **error)
{
    for (bool has_grown = true; has_grown;) {
        g_autoptr(GArray) tids = target_threads(pid);
        enum stopper_result result = STOPPER_DONE;
        has_grown = false;
        for (size_t i = 0; i < tids->len && result != STOPPER_REFUSED; i++) {
            pid_t tid = g_array_index(tids, pid_t, i);
            if (!taker.holds(taker.context, tid))
                has_grown |= (result = taker.take(taker.context, tid, error)) == STOPPER_DONE;
        }
        bool is_refused = result == STOPPER_REFUSED;
        if ((taker.end_round && !taker.end_round(taker.context, is_refused ? NULL : error)) ||
            is_refused)
            return false;
    }
    return true;
}
