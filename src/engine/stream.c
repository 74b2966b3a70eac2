/* What the engine thread does with a stream's logits. */
#include "engine/stream.h"

#include <xxhash.h>

#include "engine/model.h"

static double milliseconds_since(uint64_t start_ns) {
    return (double)(takt_os_now_ns() - start_ns) / 1e6;
}

void takt_stream_finish(takt_request *stream, takt_finish finish) {
    takt_event_slot *end = &stream->end;
    end->event = (takt_event){
        .kind = TAKT_EVENT_END,
        .token = TAKT_NO_TOKEN,
        .text = {end->text, takt_answer_text_flush(&stream->answer, end->text)},
        .result = &stream->result,
    };
    stream->result.finish = finish;
    if (stream->result.generated_tokens == 0)
        stream->result.prefill_ms = milliseconds_since(stream->submitted_ns);
}

static takt_event_slot *add_event(takt_request *stream, takt_event_kind kind, takt_token token,
                                  const float *logits) {
    takt_event_slot *slot = &stream->events[stream->written_events++ % TAKT_STREAM_EVENTS];
    slot->text[0] = '\0';
    slot->event = (takt_event){.kind = kind, .token = token, .text = {slot->text, 0}};

    const takt_request_options *options = &stream->options;
    if (kind == TAKT_EVENT_PROMPT_TOKEN || options->logprobs || options->top_logprobs > 0) {
        takt_sampler *sampler = &stream->model->sampler;
        const size_t top_count = takt_min(options->top_logprobs, sampler->vocabulary);
        slot->event.logprob = takt_logprobs(sampler, logits, token, slot->top, top_count);
        slot->event.top = slot->top;
        slot->event.top_count = (uint32_t)top_count;
    }
    return slot;
}

static takt_text shown_bytes(takt_request *stream, takt_token token) {
    const takt_bpe *bpe = stream->model->tokenizer.bpe;
    if (takt_bpe_is_control(bpe, token) || takt_bpe_ends_turn(bpe, token))
        return takt_text_of("");
    takt_text bytes = takt_bpe_token_text(bpe, token);
    if (stream->drops_first_space && bytes.size > 0 && bytes.bytes[0] == ' ')
        bytes = (takt_text){bytes.bytes + 1, bytes.size - 1};
    stream->drops_first_space = false;
    return bytes;
}

static void count_token(takt_request *stream, const float *logits) {
    takt_result *result = &stream->result;
    if (result->generated_tokens++ == 0) {
        stream->first_token_ns = takt_os_now_ns();
        result->prefill_ms = milliseconds_since(stream->submitted_ns);
    } else {
        result->decode_ms = milliseconds_since(stream->first_token_ns);
    }
    if (stream->options.hash_logits) {
        const size_t bytes = stream->model->sampler.vocabulary * sizeof(float);
        result->logits_hash = XXH3_64bits_withSeed(logits, bytes, result->logits_hash);
    }
}

static void generate(takt_request *stream, const float *logits) {
    takt_model *model = stream->model;
    const takt_request_options *options = &stream->options;
    const takt_history history = {stream->tokens, stream->token_count,
                                  stream->result.prompt_tokens};
    const takt_token token = takt_sample(&model->sampler, logits, options, history);
    stream->tokens[stream->token_count++] = token;

    takt_event_slot *slot = add_event(stream, TAKT_EVENT_TOKEN, token, logits);
    slot->event.text.size =
        takt_answer_text_add(&stream->answer, shown_bytes(stream, token), slot->text);
    count_token(stream, logits);

    if (stream->answer.stopped)
        takt_stream_finish(stream, TAKT_FINISH_STOP_STRING);
    else if (!options->ignore_eos && takt_bpe_ends_turn(model->tokenizer.bpe, token))
        takt_stream_finish(stream, TAKT_FINISH_END_OF_TURN);
    else if (stream->result.generated_tokens == options->max_tokens)
        takt_stream_finish(stream, TAKT_FINISH_MAX_TOKENS);
    else if (stream->token_count == model->plan.context_tokens)
        takt_stream_finish(stream, TAKT_FINISH_CONTEXT_FULL);
}

void takt_stream_take_logits(takt_request *stream, size_t position, const float *logits) {
    if (stream->failed)
        return;
    if (!takt_logits_are_finite(logits, stream->model->sampler.vocabulary)) {
        stream->failed = true;
        stream->computed_count = 0;
    } else if (position < stream->result.prompt_tokens) {
        add_event(stream, TAKT_EVENT_PROMPT_TOKEN, stream->tokens[position], logits);
    } else {
        generate(stream, logits);
    }
}
