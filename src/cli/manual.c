#include "cli/manual.h"

#include <stdio.h>

static const char introduction[] =
    ".nh\n"
    ".ad l\n"
    ".SH NAME\n"
    "takt \\- run small language models on a machine that has another job\n"
    ".SH SYNOPSIS\n"
    ".B takt\n"
    "COMMAND [ARGUMENTS] [OPTIONS]\n"
    ".br\n"
    ".B takt\n"
    "\\-\\-help | \\-\\-version | \\-\\-manual\n"
    ".SH DESCRIPTION\n"
    "takt plans its memory before it loads a model, stays inside that budget, and gives the same\n"
    "bits on every run.\n"
    "A MODEL is a GGUF file, a Hugging Face folder, or a hub name such as OWNER/NAME.\n"
    ".PP\n"
    "Results go to stdout, and notes and progress to stderr.\n"
    "Options may come before or after the other arguments, and every command has\n"
    ".BR \\-\\-help .\n";

static const char conclusion[] =
    ".SH EXIT STATUS\n"
    "0 for done, 1 for failed or interrupted, and 2 for wrong usage.\n"
    ".SH SEE ALSO\n"
    "The full manual is installed in\n"
    ".IR share/doc/takt/docs .\n"
    "Its page\n"
    ".I commands.md\n"
    "also lists the environment variables and what each command prints.\n";

/* Left alone, roff makes typographer's dashes and quotes, which a shell does not understand. */
static const char *const escapes[] = {
    ['\\'] = "\\e",  ['-'] = "\\-",   ['\''] = "\\(aq", ['"'] = "\\(dq",
    ['`'] = "\\(ga", ['^'] = "\\(ha", ['~'] = "\\(ti",
};

static void print_escaped(takt_text text) {
    /* A line that starts with a dot would be a request. */
    if (text.size > 0 && text.bytes[0] == '.')
        printf("\\&");
    for (size_t i = 0; i < text.size; i++) {
        const unsigned char byte = (unsigned char)text.bytes[i];
        if (byte < TAKT_COUNT(escapes) && escapes[byte])
            printf("%s", escapes[byte]);
        else
            putchar(byte);
    }
}

static void print_between(const char *before, const char *string, const char *after) {
    printf("%s", before);
    print_escaped(takt_text_of(string));
    printf("%s", after);
}

/* Help text is prose, with tables and examples on indented lines. Those keep their layout. */
static void print_text(const char *text) {
    bool verbatim = false;
    while (*text) {
        const takt_text line = {text, strcspn(text, "\n")};
        const bool indented = text[0] == ' ';
        if (indented != verbatim)
            puts(indented ? ".nf" : ".fi");
        verbatim = indented;

        print_escaped(line);
        puts(line.size > 0 ? "" : ".PP");
        text += line.size + (text[line.size] == '\n');
    }
    if (verbatim)
        puts(".fi");
}

static void print_option(const cli_option *option) {
    puts(".TP");
    if (option->letter)
        printf("\\fB\\-%c\\fR, ", option->letter);
    print_between("\\fB\\-\\-", option->name, "\\fR");
    if (option->value_name)
        print_between(" \\fI", option->value_name, "\\fR");
    print_between("\n", option->help, "\n");
}

static void print_command(const cli_command *command) {
    print_between(".SS takt ", command->name, "");
    for (size_t i = 0; i < CLI_MAX_OPERANDS && command->operands[i]; i++)
        print_between(" ", command->operands[i], "");
    putchar('\n');
    print_text(command->description);
    for (const cli_option *const *option = command->options; *option; option++)
        print_option(*option);
    puts(".PP\nExamples:");
    print_text(command->examples);
}

static void print_summary(const cli_command *command) {
    print_between(".TP 20\n.B ", command->name, "\n");
    print_between("", command->summary, "\n");
}

static void print_each(const cli_command *const *commands, void (*print)(const cli_command *)) {
    for (; commands && *commands; commands++) {
        print(*commands);
        print_each((*commands)->subcommands, print);
    }
}

void cli_print_manual(const cli_command *const *commands) {
    printf(".TH TAKT 1 \"\" \"takt %s\"\n%s", takt_version(), introduction);
    print_each(commands, print_summary);
    puts(".SH COMMANDS");
    print_each(commands, print_command);
    printf("%s", conclusion);
}
