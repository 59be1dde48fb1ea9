/* The table of options. Only whole names are accepted, so that a new option never changes what a script means. */
#include "app/app.h"

#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SOLVING = SOLVE | ACCURACY | SWEEP | PATH | JACOBIAN | ESTIMATE, MODEL = SOLVING | CHECK, ALL = ~0 };

typedef struct {
    const char *name, *value; /* value is NULL for a switch */
    int commands;
    bool for_solver; /* it goes straight to bellman_set_option */
    const char *help;
} Option;

static const Option OPTIONS[] = {
    {"output", "FILE", SOLVING | MERGE | SIMULATE | REPORT | INIT, false, "the file to write"},
    {"set", "NAME=VALUE", MODEL, false, "override a parameter, or tol; repeatable"},
    {"fix", "NAME[=VALUE]", MODEL, false, "hold an unknown of the equilibrium; repeatable"},
    {"within", "EPS", ACCURACY, false, "refine the grids until every relative error is below EPS"},
    {"change", "NAME=EXPR", PATH | CHECK, false, "a parameter in each period, in place of the file's; repeatable"},
    {"linear", NULL, PATH, false, "give the first-order deviation from the first steady state"},
    {"inputs", "NAME,...", JACOBIAN, false, "the parameters to differentiate by"},
    {"draws", "N", ESTIMATE, false, "points over the whole box (default about 32 a parameter)"},
    {"starts", "N", ESTIMATE, false, "how many of the best start a local search (default 4)"},
    {"vary", "NAME=SPEC", SWEEP, false, "LOW:HIGH:COUNT or A,B,C; several make their product"},
    {"points", "TABLE.csv", SWEEP, false, "a header of parameter names, and one run a row"},
    {"keep", "summary|all", SWEEP | PATH, false, "all keeps each run's or period's arrays (default summary)"},
    {"resume", NULL, SWEEP | ESTIMATE, false, "keep the runs that were finished before an interruption"},
    {"shard", "I/N", SWEEP, false, "solve only part I of N, counting from 0"},
    {"agents", "N", SIMULATE, false, "how many agents"},
    {"periods", "T", SIMULATE | PATH | JACOBIAN, false, "how many periods"},
    {"burn", "B", SIMULATE, false, "periods to run first and leave out (default 0)"},
    {"seed", "S", SIMULATE | ESTIMATE, false, "the same seed gives the same result (default 0)"},
    {"csv", "TABLE.csv", SWEEP | MERGE | SIMULATE | PATH | ESTIMATE, false, "also write a table"},
    {"backend", "auto|cpu|gpu", MODEL | SIMULATE, true, "auto takes whichever should finish sooner"},
    {"method", "auto|vfi", MODEL, true, "vfi is the textbook iteration from V = 0"},
    {"search", "auto|exhaustive", MODEL, true, "exhaustive tries every choice in every step"},
    {"expectation", "auto|blas", MODEL, true, "blas forces cuBLAS on the GPU"},
    {"distribution", NULL, MODEL, true, "also compute the distribution"},
    {"precision", "double|single", MODEL, true, "of the values and expectations (default double)"},
    {"max-iterations", "N", MODEL, true, "cap on maximisation steps on the final grid"},
    {"init", "RESULT.h5", MODEL, true, "start from an earlier result, on any grid size"},
    {"no-write", NULL, MODEL, false, "solve and report, but write no result"},
    {"gpu", "N", MODEL, true, "which card to use, counting from 0"},
    {"threads", "N", MODEL | SIMULATE, true, "default: all that the process may use"},
    {"json", NULL, SOLVING, false, "print one JSON object of the result's scalars"},
    {"quiet", NULL, ALL, false, "no progress and no summary; warnings and errors stay"},
    {"help", NULL, ALL, false, "show this"},
};
enum { OPTION_COUNT = sizeof OPTIONS / sizeof *OPTIONS };

static const Option *find_option(const char *name, size_t length) {
    for (int i = 0; i < OPTION_COUNT; i++)
        if (strlen(OPTIONS[i].name) == length && !strncmp(OPTIONS[i].name, name, length))
            return &OPTIONS[i];
    return NULL;
}

bool flag_is_solver_option(const char *name) { return find_option(name, strlen(name))->for_solver; }

void print_flags(int command) {
    putchar('\n');
    for (const Option *option = OPTIONS; option < OPTIONS + OPTION_COUNT; option++)
        if (option->commands & command) {
            int width = printf("  %s--%s %s", option == OPTIONS ? "-o, " : "", option->name,
                               option->value ? option->value : "");
            printf("%*s%s\n", 29 - width, "", option->help);
        }
}

int usage_error(const App *app, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fputs("bellman: ", stderr);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fprintf(stderr, "\nsee `bellman %s%s--help`\n", app->command ? app->command->name : "", app->command ? " " : "");
    return BELLMAN_BAD_INPUT;
}

/* Takes --name, --name=value, --name value, -o FILE or -h from argv[*at]. */
static int parse_flag(App *app, int argc, char **argv, int *at) {
    const char *word = argv[*at], *name = !strcmp(word, "-o")   ? "output"
                                          : !strcmp(word, "-h") ? "help"
                                          : word[1] == '-'      ? word + 2
                                                                : "";
    size_t length = strcspn(name, "=");
    const Option *option = find_option(name, length);
    if (!option || !(option->commands & app->command->bit))
        return usage_error(app, "%s has no option %s", app->command->name, word);
    const char *value = name[length] ? name + length + 1 : !option->value ? "yes" : *at + 1 < argc ? argv[++*at] : NULL;
    if (!option->value && name[length])
        return usage_error(app, "--%s takes no value", option->name);
    if (!value || !*value || (!name[length] && !strncmp(value, "--", 2)))
        return usage_error(app, "%s needs a value: %s", word, option->value);
    app->flags[app->flag_count++] = (Flag){option->name, value};
    return 0;
}

int parse_arguments(App *app, int argc, char **argv) {
    bool only_files = false;
    for (int at = 0; at < argc; at++)
        if (only_files || argv[at][0] != '-')
            app->files[app->file_count++] = argv[at];
        else if (!(only_files = !strcmp(argv[at], "--")))
            CHECKED(parse_flag(app, argc, argv, &at));
    if (app->file_count > app->command->most_files)
        return usage_error(app, "unexpected argument %s", app->files[app->command->most_files]);
    if (app->file_count < app->command->least_files && !flag_value(app, "help"))
        return usage_error(app, "usage: bellman %s %s", app->command->name, app->command->usage);
    return 0;
}

const char *flag_value(const App *app, const char *name) {
    for (int i = app->flag_count - 1; i >= 0; i--)
        if (!strcmp(app->flags[i].name, name))
            return app->flags[i].value;
    return NULL;
}

int flag_whole(const App *app, const char *name, uint64_t least, uint64_t *number) {
    const char *value = flag_value(app, name);
    char *end;
    if (!value)
        return 0;
    errno = 0;
    *number = strtoull(value, &end, 10);
    if (*end) { /* as in 1e6 */
        double x = strtod(value, &end);
        errno = x == floor(x) && x >= 0 && x < 1e18 ? 0 : ERANGE;
        *number = errno ? 0 : (uint64_t)x;
    }
    if (errno || *end || strchr(value, '-') || *number < least)
        return usage_error(app, "--%s: must be a whole number of at least %d, but is \"%s\"", name, (int)least, value);
    return 0;
}
