/* Measures how often each kind of guess comes true. */
#include "engine/draft/drafters.h"

/* How many guesses a tally remembers, and how many its starting belief is worth. */
static const float model_memory = 256;
static const float request_memory = 32;
static const double first_weight = 4;

static void add_to(takt_tally *tally, bool is_hit, double expected, float memory) {
    const float kept = 1 - 1 / memory;
    tally->guesses = tally->guesses * kept + 1;
    tally->hits = tally->hits * kept + (float)is_hit;
    tally->expected_hits = tally->expected_hits * kept + (float)expected;
}

static double hit_rate(const takt_tally *tally, double first_chance) {
    return (tally->hits + first_weight * first_chance) / (tally->guesses + first_weight);
}

static takt_tally *tally_of(takt_model *model, const takt_guesses *guesses, size_t drafter) {
    const takt_guess guess = guesses->of[drafter];
    takt_company company = TAKT_ALONE;
    for (size_t other = 0; other < TAKT_DRAFTER_COUNT && company != TAKT_AGREED; other++)
        if (other != drafter && guesses->of[other].token != TAKT_NO_TOKEN)
            company = guesses->of[other].token == guess.token ? TAKT_AGREED : TAKT_DISPUTED;
    return &model->drafting.tallies[drafter][guess.grade][company];
}

/* Shifts the odds by how this request has differed from others: an edit copies, and a poem not. */
static double for_request(double chance, const takt_tally *own) {
    const double misses = own->guesses - own->hits;
    const double expected_misses = own->guesses - own->expected_hits;
    const double hit = chance * (own->hits + 2) / (own->expected_hits + 2);
    const double miss = (1 - chance) * (misses + 2) / (expected_misses + 2);
    return hit / (hit + miss);
}

takt_best_guess takt_choose_guess(const takt_request *request, const takt_guesses *guesses) {
    takt_best_guess best = {TAKT_NO_TOKEN, 0};
    for (size_t drafter = 0; drafter < TAKT_DRAFTER_COUNT; drafter++) {
        const takt_guess guess = guesses->of[drafter];
        if (guess.token == TAKT_NO_TOKEN)
            continue;
        const takt_tally *tally = tally_of(request->model, guesses, drafter);
        const double chance =
            for_request(hit_rate(tally, guess.first_chance), &request->draft.tallies[drafter]);
        if (chance > best.chance)
            best = (takt_best_guess){guess.token, chance};
    }
    return best;
}

double takt_chance_of_model(const takt_model *model) {
    return hit_rate(&model->drafting.model_tally, 0.8);
}

static void judge(takt_request *request, const takt_guesses *guesses, takt_token token) {
    for (size_t drafter = 0; drafter < TAKT_DRAFTER_COUNT; drafter++) {
        const takt_guess guess = guesses->of[drafter];
        if (guess.token == TAKT_NO_TOKEN)
            continue;
        takt_tally *tally = tally_of(request->model, guesses, drafter);
        const double expected = hit_rate(tally, guess.first_chance);
        add_to(tally, guess.token == token, expected, model_memory);
        add_to(&request->draft.tallies[drafter], guess.token == token, expected, request_memory);
    }
}

/* Unlike the others, a draft model is judged only when it is paid for. While it rests its record
 * fades, so that it gets another try. */
static void judge_model(takt_tally *tally, takt_token guessed, takt_token token) {
    if (guessed != TAKT_NO_TOKEN) {
        add_to(tally, guessed == token, 0, model_memory);
        return;
    }
    tally->guesses *= 1 - 1 / model_memory;
    tally->hits *= 1 - 1 / model_memory;
}

void takt_draft_learn(takt_request *request, size_t position) {
    if (request->options.draft_depth == 0)
        return;
    const takt_token token = request->sequence.tokens[position];
    const size_t index = position - request->sequence.token_count;
    if (index < request->draft.guessed_count) {
        const takt_guesses *guesses = &request->draft.guesses[index];
        judge(request, guesses, token);
        judge_model(&request->model->drafting.model_tally, guesses->of[TAKT_DRAFTER_MODEL].token,
                    token);
    }
    takt_history_learn(request, position);
    takt_phrases_learn(request, position);
}
