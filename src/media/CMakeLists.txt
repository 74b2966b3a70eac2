target_sources(takt_core PRIVATE
    decoder_mpg123.c
    decoder_sndfile.c
    exif.c
    file_kind.c
    flac.c
    jpeg.c
    mp3.c
    ogg.c
    picture.c
    png.c
    recording.c
    resize.c
    sound_file.c
    stb.c
    vorbis.c
    wav.c
)

# Only the header is used. On a damaged JPEG its sums overflow, and it shifts zeros too far.
find_path(STB_FOLDER stb_image.h PATH_SUFFIXES stb REQUIRED)
target_include_directories(takt_core SYSTEM PRIVATE ${STB_FOLDER})
set_property(SOURCE stb.c TARGET_DIRECTORY takt_core
             APPEND PROPERTY COMPILE_OPTIONS -fwrapv -fno-sanitize=shift -Wno-unused-function)
