/* The built-in page: page.html, as the build embeds it. */
#ifndef TAKT_SERVER_ROUTES_PAGE_H
#define TAKT_SERVER_ROUTES_PAGE_H

#include "base/error.h"

typedef struct server_page {
    char policy[384]; /* Its Content-Security-Policy. */
} server_page;

takt_status server_page_init(server_page *page, takt_error *error);

#endif
