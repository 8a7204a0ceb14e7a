#include "cli/top/screen.h"

#include <curses.h>

enum {
    ESCAPE = 27,
    ESCAPE_DELAY = 25, /* milliseconds */
    TABLE_ROWS = 200,
    FEWEST_BODY_LINES = 5,
};

bool screen_open(struct screen *screen)
{
    if (!(screen->terminal = newterm(NULL, stdout, stdin)))
        return false;
    screen->choice.rows = TABLE_ROWS;
    cbreak();
    noecho();
    keypad(stdscr, true);
    curs_set(0);
    set_escdelay(ESCAPE_DELAY);
    return true;
}

void screen_clear(struct screen *screen)
{
    if (screen->terminal) {
        endwin();
        delscreen(screen->terminal);
    }
    top_page_clear(&screen->page);
    g_free(screen->choice.function);
    g_free(screen->notice);
    *screen = (struct screen){0};
}

static size_t name_count(const struct screen *screen)
{
    return screen->page.names ? g_strv_length(screen->page.names) : 0;
}

void screen_set_page(struct screen *screen, struct top_page page)
{
    const char *wanted = screen->selected && screen->selected < name_count(screen)
                             ? screen->page.names[screen->selected]
                         : name_count(screen) ? NULL
                                              : screen->choice.function;
    for (size_t i = 0; wanted && page.names[i]; i++)
        if (g_str_equal(page.names[i], wanted))
            screen->selected = i;
    top_page_clear(&screen->page);
    screen->page = page;
}

static void put_line(int row, const char *text, attr_t look)
{
    g_autoptr(GString) line = g_string_new(NULL);
    int width = 0;
    for (; *text; text = g_utf8_next_char(text)) {
        gunichar letter = g_utf8_get_char(text);
        int cells = g_unichar_iswide(letter) ? 2 : !g_unichar_iszerowidth(letter);
        if (width + cells > COLS)
            break;
        g_string_append_unichar(line, letter == '\t' ? ' ' : letter);
        width += cells;
    }
    attrset(look);
    mvprintw(row, 0, "%s%*s", line->str, COLS - width, "");
}

static char *list_keys(const struct screen *screen)
{
    return g_strdup_printf(
        "%s  %s  o %s  w %s  p %s  s save  q quit",
        screen->choice.view == TOP_FUNCTIONS ? "c callers  a assembly" : "Esc back",
        screen->choice.view == TOP_THREADS ? "f functions" : "t threads",
        screen->choice.has_all_frames ? "own" : "all frames",
        screen->is_cumulative ? "recent" : "all time", screen->is_paused ? "go on" : "pause");
}

void screen_draw(struct screen *screen)
{
    const struct top_page *page = &screen->page;
    size_t heads = g_strv_length(page->head), count = g_strv_length(page->body);
    /* A low window loses the first lines of the head. */
    size_t shown_heads = MIN(heads, (size_t)MAX(LINES - 1 - FEWEST_BODY_LINES, 1));
    size_t room = MAX(LINES - 1 - (int)shown_heads, 1);
    bool has_selection = name_count(screen) > 0;
    screen->selected =
        MIN(screen->selected, has_selection ? name_count(screen) - 1 : count - MIN(count, room));
    screen->first_line =
        has_selection ? CLAMP(screen->first_line,
                              screen->selected - MIN(screen->selected, room - 1), screen->selected)
                      : screen->selected;
    erase();
    for (size_t i = 0; i < shown_heads; i++)
        put_line(i, page->head[heads - shown_heads + i], i + 1 == shown_heads ? A_BOLD : A_NORMAL);
    for (size_t i = screen->first_line; i < MIN(count, screen->first_line + room); i++)
        put_line(shown_heads + i - screen->first_line, page->body[i],
                 has_selection && i == screen->selected ? A_REVERSE : A_NORMAL);
    g_autofree char *keys = list_keys(screen);
    put_line(LINES - 1, screen->notice ?: keys, A_REVERSE);
    refresh();
}

static enum screen_request switch_to(struct screen *screen, enum top_view view)
{
    if (screen->selected < name_count(screen)) {
        g_free(screen->choice.function);
        screen->choice.function = g_strdup(screen->page.names[screen->selected]);
    }
    if (!screen->choice.function && (view == TOP_CALLERS || view == TOP_ASSEMBLY))
        return SCREEN_NOTHING;
    screen->choice.view = view;
    screen->selected = screen->first_line = 0;
    return SCREEN_NEW_PAGE;
}

static enum screen_request step(struct screen *screen, int lines)
{
    screen->selected = MAX((int64_t)screen->selected + lines, 0);
    return SCREEN_NOTHING;
}

static enum screen_request toggle(bool *setting, enum screen_request request)
{
    *setting = !*setting;
    return request;
}

enum screen_request screen_take_key(struct screen *screen, int patience)
{
    timeout(patience);
    int key = getch();
    if (key != ERR)
        g_clear_pointer(&screen->notice, g_free);
    switch (key) {
    case KEY_UP:
    case 'k':
        return step(screen, -1);
    case KEY_DOWN:
    case 'j':
        return step(screen, 1);
    case KEY_PPAGE:
        return step(screen, -LINES / 2);
    case KEY_NPAGE:
    case ' ':
        return step(screen, LINES / 2);
    case ESCAPE:
    case KEY_LEFT:
    case 'f':
        return switch_to(screen, TOP_FUNCTIONS);
    case 't':
        return switch_to(screen, TOP_THREADS);
    case 'c':
        return switch_to(screen, TOP_CALLERS);
    case '\n':
    case 'a':
        return switch_to(screen, TOP_ASSEMBLY);
    case 'o':
        return toggle(&screen->choice.has_all_frames, SCREEN_NEW_PAGE);
    case 'w':
        return toggle(&screen->is_cumulative, SCREEN_NEW_PAGE);
    case 'p':
        return toggle(&screen->is_paused, SCREEN_NOTHING);
    case 's':
        return SCREEN_SAVE;
    case 'q':
        return SCREEN_QUIT;
    default:
        return SCREEN_NOTHING;
    }
}
