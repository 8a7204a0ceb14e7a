/* A one-pass compiler: it emits code as it parses. */
#include <ctype.h>
#include <err.h>
#include <stdlib.h>
#include <string.h>

#include "calc.h"

enum {
    MAX_NESTING = 200
};

struct parser {
    struct program *program;
    struct assembly *out;
    const char *next;
    uint32_t line;
    uint32_t temporaries;
    uint32_t nesting;
    char parameter[MAX_NAME];
};

static _Noreturn void expected(const struct parser *parser, const char *what)
{
    errx(1, "%s:%u: expected %s", parser->program->path, parser->line, what);
}

/* Skips spaces and comments. */
static char peek(struct parser *parser)
{
    for (;; parser->next++) {
        if (*parser->next == '#')
            parser->next += strcspn(parser->next, "\n");
        if (!isspace((unsigned char)*parser->next))
            return *parser->next;
        parser->line += *parser->next == '\n';
    }
}

static bool take(struct parser *parser, char symbol)
{
    bool found = peek(parser) == symbol;
    parser->next += found;
    return found;
}

static void expect(struct parser *parser, char symbol)
{
    if (!take(parser, symbol))
        expected(parser, (char[]){'\'', symbol, '\'', '\0'});
}

static void read_name(struct parser *parser, char name[static MAX_NAME])
{
    peek(parser);
    size_t length = strspn(parser->next, "abcdefghijklmnopqrstuvwxyz_0123456789");
    if (length == 0 || length >= MAX_NAME)
        expected(parser, "a short lower-case name");
    memcpy(name, parser->next, length);
    name[length] = '\0';
    parser->next += length;
}

/* The code that is emitted next comes from the line that is being read. */
static void note_line(struct parser *parser)
{
    struct assembly *out = parser->out;
    struct jitscope_line *last = &out->lines[out->line_count - 1];
    if (last->line == parser->line)
        return;
    if (last->offset < out->size)
        last = &out->lines[out->line_count++];
    *last = (struct jitscope_line){.offset = out->size, .line = parser->line};
}

struct function *find_function(struct program *program, const char *name)
{
    for (size_t i = 0; i < program->count; i++) {
        if (strcmp(program->functions[i].name, name) == 0)
            return &program->functions[i];
    }
    return NULL;
}

static void compile_expression(struct parser *parser);

static void compile_name(struct parser *parser)
{
    char name[MAX_NAME];
    read_name(parser, name);
    if (strcmp(name, parser->parameter) == 0) {
        emit_parameter(parser->out);
        return;
    }
    const struct function *callee = find_function(parser->program, name);
    if (!callee)
        expected(parser, "the parameter or a function");
    expect(parser, '(');
    compile_expression(parser);
    expect(parser, ')');
    emit_call(parser->out, callee);
}

static void compile_operand(struct parser *parser)
{
    unsigned char first = peek(parser);
    note_line(parser);
    if (isdigit(first)) {
        emit_number(parser->out, strtoll(parser->next, (char **)&parser->next, 10));
    } else if (take(parser, '(')) {
        compile_expression(parser);
        expect(parser, ')');
    } else {
        compile_name(parser);
    }
}

static int precedence(char symbol)
{
    return symbol == '*' ? 3 : symbol == '+' || symbol == '-' ? 2 : symbol == '<';
}

static void compile_operators(struct parser *parser, int above)
{
    compile_operand(parser);
    while (precedence(peek(parser)) > above) {
        char symbol = *parser->next++;
        emit_save(parser->out, parser->temporaries++);
        compile_operators(parser, precedence(symbol));
        emit_operator(parser->out, symbol, --parser->temporaries);
    }
}

static void compile_expression(struct parser *parser)
{
    if (++parser->nesting > MAX_NESTING)
        expected(parser, "less nesting");
    compile_operators(parser, 0);
    if (take(parser, '?')) {
        uint32_t to_else = emit_jump(parser->out, true);
        compile_expression(parser);
        expect(parser, ':');
        uint32_t to_end = emit_jump(parser->out, false);
        land_jump(parser->out, to_else);
        compile_expression(parser);
        land_jump(parser->out, to_end);
    }
    parser->nesting--;
}

void compile(struct program *program, const struct function *function, struct assembly *out)
{
    struct parser parser = {
        .program = program, .out = out, .next = function->source, .line = function->line};
    expect(&parser, '(');
    read_name(&parser, parser.parameter);
    expect(&parser, ')');
    expect(&parser, '=');
    emit_prologue(out);
    out->lines[out->line_count++] = (struct jitscope_line){.line = function->line};
    compile_expression(&parser);
    expect(&parser, ';');
    emit_epilogue(out);
}

void declare_functions(struct program *program, const char *source)
{
    struct parser parser = {.program = program, .next = source, .line = 1};
    while (peek(&parser)) {
        if (program->count == MAX_FUNCTIONS)
            expected(&parser, "fewer functions");
        struct function *function = &program->functions[program->count++];
        read_name(&parser, function->name);
        function->source = parser.next;
        function->line = parser.line;
        while (peek(&parser) && !take(&parser, ';'))
            parser.next++;
    }
}
