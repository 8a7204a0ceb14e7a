/* `top` on a terminal: drawing a page, and what the keys do. */
#pragma once

#include "cli/top/top_page.h"

struct screen {
    struct top_choice choice;
    struct top_page page;
    bool is_paused, is_cumulative;
    char *notice; /* in the place of the keys, until the next one */

    /* Private. */
    void *terminal;
    size_t selected, first_line;
};

enum screen_request {
    SCREEN_NOTHING,
    SCREEN_NEW_PAGE,
    SCREEN_SAVE,
    SCREEN_QUIT,
};

/* Zero it first. False if the terminal is of no known type. */
bool screen_open(struct screen *screen);
void screen_clear(struct screen *screen);

/* Takes the page. The selection stays with its function. */
void screen_set_page(struct screen *screen, struct top_page page);
void screen_draw(struct screen *screen);

/* Waits for a key, for at most so many milliseconds. */
enum screen_request screen_take_key(struct screen *screen, int patience);
