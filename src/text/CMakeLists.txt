target_sources(takt_core PRIVATE
    added_tokens.c
    bpe.c
    bpe_build.c
    bpe_merge.c
    bpe_tables.c
    bpe_write_gguf.c
    normalize.c
    splitter.c
    string_table.c
    tokenizer_json_rules.c
    tokenizer_json_tokens.c
    vocabulary.c
    vocabulary_folder.c
    vocabulary_gguf.c
)
add_subdirectory(grammar)
add_subdirectory(jinja)
