#include "media/resize.h"

#include "base/os.h"
#include "kernels/scalar_math.h"

enum {
    LOBES = 3,
    /* With a pixel's 8 bits, that leaves two for the sign and for overshoot. */
    WEIGHT_BITS = 22,
    ROUNDER = 1 << (WEIGHT_BITS - 1),
};

static const double pi = 3.14159265358979323846;

/* The pixels of one axis that go into a new pixel. */
typedef struct span {
    uint32_t first;
    uint32_t count;
} span;

typedef struct axis {
    size_t from, to;
    size_t most_taps;
    span *spans;      /* [to] */
    int32_t *weights; /* [to][most_taps] */
    double *exact;    /* [most_taps] */
} axis;

/* It holds the latest `count` rows. */
typedef struct ring {
    uint8_t *bytes;
    size_t count;
    size_t row_bytes;
} ring;

typedef struct resizer {
    axis across, down;
    bool goes_down_first;
    ring between;  /* Resized along one axis. */
    int32_t *sums; /* One such row. */
} resizer;

static axis lay_out_axis(takt_layout *layout, size_t from, size_t to) {
    const size_t reach = takt_max(takt_divide_up(LOBES * from, to), LOBES);
    axis result = {.from = from, .to = to, .most_taps = takt_min(2 * reach + 1, from)};
    result.spans = takt_layout_take(layout, to, sizeof(span));
    result.weights = takt_layout_take(layout, to * result.most_taps, sizeof(int32_t));
    result.exact = takt_layout_take(layout, result.most_taps, sizeof(double));
    return result;
}

static resizer lay_out(takt_layout *layout, size_t from_width, size_t from_height, size_t width,
                       size_t height) {
    resizer result;
    result.across = lay_out_axis(layout, from_width, width);
    result.down = lay_out_axis(layout, from_height, height);
    /* Levels are rounded and clipped between the passes, so their order shows. This is Pillow 13's.
     */
    result.goes_down_first =
        from_height > height && from_height + 2 * width > height + 2 * from_width;
    ring *between = &result.between;
    between->count = result.goes_down_first ? 1 : result.down.most_taps;
    between->row_bytes = 3 * (result.goes_down_first ? from_width : width);
    between->bytes = takt_layout_take(layout, between->count, between->row_bytes);
    result.sums = takt_layout_take(layout, between->row_bytes, sizeof(int32_t));
    return result;
}

static double sinc(double x) {
    if (x == 0)
        return 1;
    const double angle = fabs(x) * pi;
    double sine;
    double cosine;
    takt_sincos(angle, &sine, &cosine);
    return sine / angle;
}

static double lanczos(double x) {
    return fabs(x) < (double)LOBES ? sinc(x) * sinc(x / (double)LOBES) : 0;
}

static void weigh(const axis *line) {
    const double scale = (double)line->from / (double)line->to;
    /* Shrinking widens the filter, so that detail too fine for the result is averaged away. */
    const double widening = scale > 1 ? scale : 1;
    const double reach = (double)LOBES * widening;
    const double step = 1 / widening;
    for (size_t i = 0; i < line->to; i++) {
        const double centre = ((double)i + 0.5) * scale;
        const size_t first = centre > reach ? (size_t)floor(centre - reach + 0.5) : 0;
        const size_t end = takt_min((size_t)floor(centre + reach + 0.5), line->from);
        const size_t count = end - first;
        line->spans[i] = (span){(uint32_t)first, (uint32_t)count};

        double total = 0;
        for (size_t tap = 0; tap < count; tap++) {
            line->exact[tap] = lanczos(((double)(first + tap) - centre + 0.5) * step);
            total += line->exact[tap];
        }
        for (size_t tap = 0; tap < count; tap++) {
            const double weight = line->exact[tap] / total * (1 << WEIGHT_BITS);
            line->weights[i * line->most_taps + tap] = (int32_t)round(weight);
        }
    }
}

static inline uint8_t level_of(int32_t sum) {
    const int32_t level = sum >> WEIGHT_BITS;
    const int32_t lifted = level < 0 ? 0 : level;
    return (uint8_t)(lifted > 255 ? 255 : lifted);
}

static void resize_row(const axis *across, const uint8_t *restrict from, uint8_t *restrict to) {
    for (size_t x = 0; x < across->to; x++) {
        const span taps = across->spans[x];
        const int32_t *weights = across->weights + x * across->most_taps;
        const uint8_t *pixel = from + 3 * (size_t)taps.first;
        int32_t red = ROUNDER;
        int32_t green = ROUNDER;
        int32_t blue = ROUNDER;
        for (size_t tap = 0; tap < taps.count; tap++, pixel += 3) {
            red += pixel[0] * weights[tap];
            green += pixel[1] * weights[tap];
            blue += pixel[2] * weights[tap];
        }
        to[3 * x] = level_of(red);
        to[3 * x + 1] = level_of(green);
        to[3 * x + 2] = level_of(blue);
    }
}

static uint8_t *row_at(ring rows, size_t y) {
    return rows.bytes + y % rows.count * rows.row_bytes;
}

static void blend_rows(const resizer *work, ring rows, size_t y, uint8_t *restrict to) {
    const span taps = work->down.spans[y];
    int32_t *restrict sums = work->sums;
    for (size_t i = 0; i < rows.row_bytes; i++)
        sums[i] = ROUNDER;
    for (size_t tap = 0; tap < taps.count; tap++) {
        const uint8_t *restrict row = row_at(rows, taps.first + tap);
        const int32_t weight = work->down.weights[y * work->down.most_taps + tap];
        for (size_t i = 0; i < rows.row_bytes; i++)
            sums[i] += row[i] * weight;
    }
    for (size_t i = 0; i < rows.row_bytes; i++)
        to[i] = level_of(sums[i]);
}

static ring rows_of(const takt_pixels *pixels) {
    return (ring){pixels->rgb, pixels->height, 3 * (size_t)pixels->width};
}

static void resize(const resizer *work, ring from, ring to) {
    const takt_float_modes modes = takt_float_modes_reset();
    weigh(&work->across);
    weigh(&work->down);
    takt_float_modes_restore(modes);

    size_t ready = 0;
    for (size_t y = 0; y < to.count; y++) {
        if (work->goes_down_first) {
            blend_rows(work, from, y, work->between.bytes);
            resize_row(&work->across, work->between.bytes, row_at(to, y));
        } else {
            const span taps = work->down.spans[y];
            for (; ready < taps.first + taps.count; ready++)
                resize_row(&work->across, row_at(from, ready), row_at(work->between, ready));
            blend_rows(work, work->between, y, row_at(to, y));
        }
    }
}

static size_t work_bytes(size_t from_width, size_t from_height, size_t width, size_t height) {
    takt_layout layout = {0};
    lay_out(&layout, from_width, from_height, width, height);
    return layout.bytes;
}

size_t takt_pixels_resize_bytes(uint32_t from_width, uint32_t from_height, uint32_t width,
                                uint32_t height) {
    return takt_pixels_bytes(width, height) + work_bytes(from_width, from_height, width, height) +
           TAKT_ARENA_CHUNK_BYTES;
}

takt_status takt_pixels_resize(const takt_pixels *from, uint32_t width, uint32_t height,
                               takt_budget *budget, takt_pixels *out, takt_error *error) {
    *out = (takt_pixels){0};
    if (width == 0 || height == 0 || takt_max(width, height) > TAKT_MAX_PICTURE_SIDE)
        return takt_fail(error, TAKT_ERR_ARGUMENT,
                         "a picture cannot be resized to %u x %u: a side has 1 to %d pixels", width,
                         height, TAKT_MAX_PICTURE_SIDE);

    takt_pixels to = {.width = width, .height = height, .arena.budget = budget};
    takt_arena arena = {.budget = budget};
    takt_layout layout = {0};
    to.rgb = takt_arena_alloc(&to.arena, (size_t)width * height, 3);
    if (to.rgb)
        layout.base =
            takt_arena_alloc(&arena, work_bytes(from->width, from->height, width, height), 1);
    if (!layout.base) {
        const takt_status status = takt_fail_memory(error, "resizing the picture");
        takt_pixels_free(&to);
        return status;
    }
    const resizer work = lay_out(&layout, from->width, from->height, width, height);
    resize(&work, rows_of(from), rows_of(&to));
    takt_arena_release(&arena);
    *out = to;
    return TAKT_OK;
}
