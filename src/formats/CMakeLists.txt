target_sources(takt_core PRIVATE
    gguf.c
    gguf_parts.c
    gguf_reader.c
    gguf_writer.c
    known_answer.c
    packed_cache.c
    safetensors.c
    source.c
)
