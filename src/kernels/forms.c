#include "kernels/forms.h"

#include "kernels/scalar_math.h"

static uint32_t low_bits_of_bytes(uint32_t word, size_t width) {
    return word & ((1U << width) - 1) * 0x01010101U;
}

static void put_codes(const uint8_t *codes, size_t count, size_t bits, size_t row,
                      uint8_t *planes) {
    const size_t quad_count = count / TAKT_QUAD_COLUMNS;
    uint32_t words[TAKT_BLOCK_QUADS] = {0};
    for (size_t quad = 0; quad < quad_count; quad++) {
        uint32_t four_codes;
        memcpy(&four_codes, codes + quad * TAKT_QUAD_COLUMNS, sizeof four_codes);
        for (size_t i = 0; i < TAKT_MAX_FIELDS; i++) {
            const takt_field at = takt_field_of(bits, quad_count, quad, i);
            if (at.width == 0)
                break;
            words[at.plane] |= low_bits_of_bytes(four_codes >> at.to, at.width) << at.from;
        }
    }
    for (size_t plane = 0; plane < quad_count * bits / 8; plane++)
        memcpy(planes + plane * TAKT_PLANE_BYTES + row * TAKT_QUAD_COLUMNS, &words[plane],
               sizeof words[plane]);
}

static void get_codes(const uint8_t *planes, size_t count, size_t bits, size_t row,
                      uint8_t *codes) {
    const size_t quad_count = count / TAKT_QUAD_COLUMNS;
    for (size_t quad = 0; quad < quad_count; quad++) {
        uint32_t four_codes = 0;
        for (size_t i = 0; i < TAKT_MAX_FIELDS; i++) {
            const takt_field at = takt_field_of(bits, quad_count, quad, i);
            if (at.width == 0)
                break;
            uint32_t word;
            memcpy(&word, planes + at.plane * TAKT_PLANE_BYTES + row * sizeof word, sizeof word);
            four_codes |= low_bits_of_bytes(word >> at.from, at.width) << at.to;
        }
        memcpy(codes + quad * TAKT_QUAD_COLUMNS, &four_codes, sizeof four_codes);
    }
}

void takt_group_put(const takt_form *form, const takt_group *group, size_t row, uint8_t *packed) {
    if (!form->scales_rows)
        memcpy(packed + 2 * row, &group->scale, 2);
    if (form->has_minimum)
        memcpy(packed + TAKT_SCALES_BYTES + 2 * row, &group->minimum, 2);
    if (form->subscale_bits)
        put_codes(group->subscales, TAKT_SUBSCALES, form->subscale_bits, row,
                  packed + takt_subscales_offset(form));

    uint8_t *block = packed + takt_codes_offset(form);
    for (size_t column = 0; column < form->group_columns; column += TAKT_BLOCK_COLUMNS) {
        put_codes(group->codes + column, TAKT_BLOCK_COLUMNS, form->bits, row, block);
        block += takt_block_bytes(form);
    }
}

void takt_group_get(const takt_form *form, const uint8_t *packed, size_t row, takt_group *group) {
    *group = (takt_group){0};
    if (!form->scales_rows)
        memcpy(&group->scale, packed + 2 * row, 2);
    if (form->has_minimum)
        memcpy(&group->minimum, packed + TAKT_SCALES_BYTES + 2 * row, 2);
    if (form->subscale_bits)
        get_codes(packed + takt_subscales_offset(form), TAKT_SUBSCALES, form->subscale_bits, row,
                  group->subscales);

    const uint8_t *block = packed + takt_codes_offset(form);
    for (size_t column = 0; column < form->group_columns; column += TAKT_BLOCK_COLUMNS) {
        get_codes(block, TAKT_BLOCK_COLUMNS, form->bits, row, group->codes + column);
        block += takt_block_bytes(form);
    }
}

static int level_of_code(const takt_form *form, uint8_t code) {
    switch (form->levels) {
    case TAKT_LEVELS_SIGNED:
        return (int8_t)code;
    case TAKT_LEVELS_TABLE:
        return takt_level_table[code];
    case TAKT_LEVELS_SIGN:
        return 2 * code - 1;
    default:
        return code - form->offset;
    }
}

int takt_group_level(const takt_form *form, const takt_group *group, size_t column) {
    const int level = level_of_code(form, group->codes[column]);
    if (form->subscale_bits == 8)
        return level * (int8_t)group->subscales[column / 16];
    if (form->subscale_bits == 6)
        return level * group->subscales[column / TAKT_BLOCK_COLUMNS];
    return level;
}

int takt_group_minimum_share(const takt_form *form, const takt_group *group, size_t column) {
    if (!form->has_minimum)
        return 0;
    if (form->subscale_bits == 6)
        return group->subscales[TAKT_SUBSCALES / 2 + column / TAKT_BLOCK_COLUMNS];
    return 1;
}

void takt_group_to_floats(const takt_form *form, const takt_group *group, float *values) {
    const float scale = form->scales_rows ? 1 : takt_f16_to_float(group->scale);
    const float minimum = form->has_minimum ? takt_f16_to_float(group->minimum) : 0;
    for (size_t column = 0; column < form->group_columns; column++)
        values[column] = scale * (float)takt_group_level(form, group, column) +
                         minimum * (float)takt_group_minimum_share(form, group, column);
}

float takt_dense_value(takt_form_id form, const uint8_t *tile, size_t row, size_t column) {
    const size_t index = column * TAKT_TILE_ROWS + row;
    if (form == TAKT_FORM_I8)
        return (int8_t)tile[index];
    uint16_t half;
    memcpy(&half, tile + 2 * index, sizeof half);
    return form == TAKT_FORM_F16 ? takt_f16_to_float(half) : takt_bf16_to_float(half);
}

void takt_tile_row_to_floats(takt_form_id form_id, const uint8_t *tile, size_t row, size_t columns,
                             float *values) {
    const takt_form *form = &takt_forms[form_id];
    if (takt_form_is_dense(form)) {
        for (size_t column = 0; column < takt_round_up(columns, form->group_columns); column++)
            values[column] = takt_dense_value(form_id, tile, row, column);
        return;
    }
    for (size_t index = 0; index * form->group_columns < columns; index++) {
        takt_group group;
        takt_group_get(form, tile + takt_group_offset(form, index), row, &group);
        takt_group_to_floats(form, &group, values + index * form->group_columns);
    }
    for (size_t column = 0; column < columns && form->scales_rows; column++)
        values[column] *= takt_row_scale(tile, row);
}
