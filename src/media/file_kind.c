#include "media/file_kind.h"

#include "media/bytes.h"

/* The first that matches wins. */
static const struct {
    size_t offset;
    const char *signature;
    const char *name;
} kinds[] = {
    {0, "\x89PNG", "PNG"},
    {0, "\xFF\xD8\xFF", "JPEG"},
    {0, "GIF8", "GIF"},
    {8, "WEBP", "WebP"},
    {4, "ftyphei", "HEIC"},
    {4, "ftypmif1", "HEIC"},
    {4, "ftypavi", "AVIF"},
    {4, "JXL ", "JPEG XL"},
    {0, "\xFF\x0A", "JPEG XL"},
    {4, "jP  ", "JPEG 2000"},
    {0, "II*", "TIFF"},
    {0, "%PDF", "PDF"},
    {0, "<svg", "SVG"},
    {0, "RIFX", "big-endian WAV"},
    {8, "WAVE", "WAV"},
    {0, "fLaC", "FLAC"},
    {0, "OggS", "Ogg"},
    {0, "ID3", "MP3"},
    {4, "ftyp", "MP4 or M4A"},
    {0, "\x1A\x45\xDF\xA3", "WebM or Matroska"},
    {0, "\xFF\xF1", "AAC"},
    {0, "\xFF\xF9", "AAC"},
    {0, "\xFF\xFD", "MP2"},
    {0, "\xFF\xF5", "MP2"},
    {0, "\x30\x26\xB2\x75", "WMA"},
    {0, "#!AMR", "AMR"},
    {8, "AIF", "AIFF"},
    {8, "AVI ", "AVI"},
    {0, "caff", "CAF"},
    {0, "riff", "Wave64"},
    {0, ".snd", "AU"},
    {0, "BM", "BMP"},
    {0, "MM", "TIFF"},
};

const char *takt_file_kind(const uint8_t *bytes, size_t size) {
    for (size_t i = 0; i < TAKT_COUNT(kinds); i++) {
        const size_t offset = kinds[i].offset;
        if (offset + strlen(kinds[i].signature) <= size &&
            takt_spells(bytes + offset, kinds[i].signature))
            return kinds[i].name;
    }
    return NULL;
}
