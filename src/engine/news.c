/* What a thread that serves many requests waits for: their events, deadlines and alarms. */
#include "engine/line.h"

void takt_runtime_announce(takt_runtime *runtime) {
    runtime->news_count++;
    takt_condition_wake_all(&runtime->has_news);
}

void takt_runtime_wake(takt_runtime *runtime) {
    if (!runtime)
        return;
    takt_mutex_lock(&runtime->mutex);
    takt_runtime_announce(runtime);
    takt_mutex_unlock(&runtime->mutex);
}

void takt_runtime_set_alarm(takt_runtime *runtime, takt_alarm *alarm, uint64_t at_ns) {
    takt_mutex_lock(&runtime->mutex);
    if (alarm->link)
        *alarm->link = alarm->next;
    if (alarm->link && alarm->next)
        alarm->next->link = alarm->link;
    *alarm = (takt_alarm){0};
    if (at_ns != TAKT_NEVER) {
        *alarm = (takt_alarm){runtime->alarms, &runtime->alarms, at_ns};
        if (alarm->next)
            alarm->next->link = &alarm->next;
        runtime->alarms = alarm;
        takt_condition_wake_all(&runtime->has_news);
    }
    takt_mutex_unlock(&runtime->mutex);
}

/* Returns the time of the next one. */
static uint64_t ring_alarms(takt_runtime *runtime, uint64_t now_ns) {
    uint64_t next_ns = TAKT_NEVER;
    for (takt_alarm *alarm = runtime->alarms; alarm; alarm = alarm->next) {
        if (now_ns >= alarm->at_ns) {
            alarm->at_ns = TAKT_NEVER;
            takt_runtime_announce(runtime);
        }
        next_ns = takt_min(next_ns, alarm->at_ns);
    }
    return next_ns;
}

bool takt_runtime_wait(takt_runtime *runtime, uint64_t *seen, uint32_t timeout_ms) {
    if (!runtime || !seen)
        return false;
    takt_mutex_lock(&runtime->mutex);
    uint64_t now_ns = runtime->now_ns();
    const uint64_t timeout_ns = takt_time_after(now_ns, timeout_ms);
    for (;; now_ns = runtime->now_ns()) {
        uint64_t wake_ns = takt_min(timeout_ns, ring_alarms(runtime, now_ns));
        for (takt_model *model = runtime->models; model; model = model->next)
            wake_ns = takt_min(wake_ns, takt_line_keep_deadlines(model, now_ns));
        if (runtime->news_count != *seen || now_ns >= timeout_ns)
            break;
        takt_condition_wait_until(&runtime->has_news, &runtime->mutex, wake_ns);
    }
    const bool has_news = runtime->news_count != *seen;
    *seen = runtime->news_count;
    takt_mutex_unlock(&runtime->mutex);
    return has_news;
}
