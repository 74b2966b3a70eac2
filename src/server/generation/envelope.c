#include "server/generation/envelope.h"

#include <inttypes.h>

static const char *finish_reason(const server_choice *choice) {
    if (server_is_cut_short(choice))
        return "\"length\"";
    return choice->splitter.call_count > 0 ? "\"tool_calls\"" : "\"stop\"";
}

/* Leaves the list of choices open. */
static void put_opening(server_generation *generation, const server_envelope *envelope) {
    server_writer *out = &generation->out;
    const bool is_chunk = generation->is_streamed;
    server_put_format(out,
                      "%s{\"id\":\"%s%s\",\"object\":\"%s\",\"created\":%" PRId64 ",\"model\":",
                      is_chunk ? "data: " : "", envelope->id_prefix, generation->exchange->id,
                      is_chunk ? envelope->chunk_object : envelope->object, generation->created_at);
    server_put_string(out, takt_text_of(generation->served->name));
    server_put(out, ",\"choices\":[");
}

static void put_choice(server_generation *generation, const server_envelope *envelope,
                       server_choice *choice, bool has_ended) {
    server_put_format(&generation->out, "{\"index\":%u", choice->index);
    envelope->put_choice(generation, choice);
    server_put_format(&generation->out, ",\"finish_reason\":%s}",
                      has_ended ? finish_reason(choice) : "null");
}

/* Closes the list of choices, and the object that it is in. */
static void put_totals(server_generation *generation) {
    server_put(&generation->out, "]");
    server_put_usage(generation, "prompt", "completion", "");
    server_put_report(generation, NULL);
    server_put(&generation->out, "}");
}

void server_put_chunk(server_generation *generation, const server_envelope *envelope,
                      server_choice *choice, bool is_last) {
    put_opening(generation, envelope);
    put_choice(generation, envelope, choice, is_last);
    server_put(&generation->out, "]");
    if (is_last)
        server_put_report(generation, choice);
    server_put(&generation->out, "}\n\n");
}

void server_put_ending(server_generation *generation, const server_envelope *envelope) {
    if (!generation->is_streamed) {
        put_opening(generation, envelope);
        for (size_t i = 0; i < generation->choice_count; i++) {
            server_put(&generation->out, i > 0 ? "," : "");
            put_choice(generation, envelope, &generation->choices[i], true);
        }
        put_totals(generation);
        return;
    }
    if (generation->streams_usage) {
        put_opening(generation, envelope);
        put_totals(generation);
        server_put(&generation->out, "\n\n");
    }
    server_put(&generation->out, "data: [DONE]\n\n");
}

void server_put_fault_chunk(server_generation *generation, const server_fault *fault) {
    server_put(&generation->out, "data: ");
    server_put_fault(&generation->out, fault);
    server_put(&generation->out, "\n\n");
}
