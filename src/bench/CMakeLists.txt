target_sources(takt_cli PRIVATE speed.c)
