/* Runs the tests that criterion/criterion.h has registered. Failures go to stdout, since a test may
 * have redirected stderr. */
#include <criterion/criterion.h>
#include <criterion/redirect.h>
#include <stdarg.h>
#include <sys/wait.h>
#include <unistd.h>

#define EXIT_SKIPPED 77

static struct check *checks, *running;
static int outcome = EXIT_SUCCESS;
static FILE *redirected;

void check_add(struct check *check)
{
    check->next = checks;
    checks = check;
}

static const struct check *suite_of(const struct check *test)
{
    static const struct check none;
    for (const struct check *check = checks; check; check = check->next)
        if (!check->body && strcmp(check->suite, test->suite) == 0)
            return check;
    return &none;
}

void check_fail(const char *file, int line, const char *condition, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    printf("%s:%d: %s is false. ", file, line, condition);
    vprintf(format, arguments);
    putchar('\n');
    va_end(arguments);
    outcome = EXIT_FAILURE;
}

void check_end(void)
{
    /* An assertion that fails during the clean-up comes back here. */
    const struct check *test = running;
    running = NULL;
    if (test && test->fini)
        test->fini();
    if (test && suite_of(test)->fini)
        suite_of(test)->fini();
    exit(outcome);
}

void cr_skip_test(const char *reason)
{
    printf("Skipped %s::%s: %s\n", running->suite, running->name, reason);
    if (outcome == EXIT_SUCCESS)
        outcome = EXIT_SKIPPED;
    check_end();
}

void cr_redirect_stderr(void)
{
    int ends[2];
    cr_assert(pipe(ends) == 0 && dup2(ends[1], STDERR_FILENO) >= 0);
    redirected = fdopen(ends[0], "r");
}

FILE *cr_get_redirected_stderr(void)
{
    return redirected;
}

static _Noreturn void run(struct check *test)
{
    const struct check *suite = suite_of(test);
    running = test;
    alarm(test->timeout ?: suite->timeout);
    if (suite->init)
        suite->init();
    if (test->init)
        test->init();
    test->body();
    check_end();
}

int main(void)
{
    setvbuf(stdout, NULL, _IONBF, 0);
    int passed = 0, failed = 0, skipped = 0;
    for (struct check *test = checks; test; test = test->next) {
        if (!test->body)
            continue;
        pid_t pid = fork();
        if (pid == 0)
            run(test);
        int status = -1;
        waitpid(pid, &status, 0);
        if (WIFEXITED(status) && WEXITSTATUS(status) == EXIT_SKIPPED) {
            skipped++;
        } else if (test->signal ? WIFSIGNALED(status) && WTERMSIG(status) == test->signal
                                : status == 0) {
            passed++;
        } else {
            printf("Failed %s::%s, with wait status %#x\n", test->suite, test->name, status);
            failed++;
        }
    }
    printf("%d passed, %d failed, %d skipped\n", passed, failed, skipped);
    return failed > 0 || passed == 0;
}
