/* Runs random workflows against the flow rules. Each runs three times: with a crash, a restart or
 * an unload after every operation; with few, which leaves its branches time to meet; and with edits
 * between its loads. */
#include "tests/simulation/world.h"

#include "host/flow/forecast.h"

#include <err.h>
#include <inttypes.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define LEAST_SHARE 1000
#define MOST_CPU_SECONDS 30

/* The seeds that one process has left to run, in memory that outlives it. */
struct share {
    uint64_t next, end;
    pid_t process;
    struct tally tally;
};

static void execute(const struct world *base, uint64_t chance, bool faults_everywhere)
{
    struct world world = *base;
    world.chance = chance;
    world.faults_everywhere = faults_everywhere;
    world_execute(&world);
}

static void simulate(uint64_t seed, bool trace, struct tally *tally)
{
    /* A program that loops for ever is killed, and so fails. */
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_sec = MOST_CPU_SECONDS}, NULL);
    struct program program;
    program_generate(&program, seed);
    if (trace)
        program_print(&program.statements[0], 0);

    /* The first run teaches the forecast the steps that the others are granted. */
    struct forecast forecast = {0};
    struct world base = {.program = &program, .trace = trace, .tally = tally};
    base.forecast = seed % 2 ? NULL : &forecast;
    execute(&base, ~seed * 2, false);
    execute(&base, ~seed * 2 + 1, true);

    struct edits edits = {.program = &program, .chance = ~seed, .trace = trace};
    edits_prepare(&edits);
    base.edits = &edits;
    execute(&base, seed * 3, seed % 2);
    forecast_clear(&forecast);
}

static void start(struct share *share, bool trace)
{
    pid_t process = fork();
    if (process < 0)
        err(EXIT_FAILURE, "fork");
    if (process > 0) {
        share->process = process;
        return;
    }
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (; share->next != share->end; share->next++)
        simulate(share->next, trace, &share->tally);
    exit(EXIT_SUCCESS);
}

/* A broken rule ends a process, and another goes on from the next seed. Returns how many failed. */
static long run_shares(struct share *shares, size_t count, bool trace)
{
    for (size_t i = 0; i < count; i++)
        start(&shares[i], trace);
    long failures = 0;
    int status;
    for (pid_t ended; (ended = wait(&status)) > 0;) {
        struct share *share = shares;
        while (share < shares + count && share->process != ended)
            share++;
        if (status == 0 || share == shares + count)
            continue;
        failures++;
        if (share->next == share->end)
            continue; /* A sanitizer has reported a leak. */
        printf("seed %" PRIu64 " failed; to trace it: ./dev simulate 1 %" PRIu64 "\n", share->next,
               share->next);
        share->next++;
        start(share, trace);
    }
    return failures;
}

static size_t count_cores(void)
{
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof(cores), &cores) == 0 ? (size_t)CPU_COUNT(&cores) : 1;
}

static void add_tally(struct tally *sum, const struct tally *part)
{
    for (size_t at = 0; at < sizeof(*sum); at += sizeof(long))
        *(long *)((char *)sum + at) += *(const long *)((const char *)part + at);
}

static bool read_number(const char *text, uint64_t *number)
{
    char *end;
    *number = strtoull(text, &end, 10);
    return *text >= '0' && *text <= '9' && *end == '\0';
}

int main(int argc, char **argv)
{
    uint64_t count = 10000;
    uint64_t first = 1;
    if (argc > 3 || (argc > 1 && !read_number(argv[1], &count)) ||
        (argc > 2 && !read_number(argv[2], &first))) {
        fputs("usage: simulate [PROGRAMS [FIRST_SEED]]\nA single program is traced.\n", stderr);
        return 2;
    }
    setvbuf(stdout, NULL, _IOLBF, 0);

    size_t share_count = MAX(1, MIN(count_cores(), count / LEAST_SHARE));
    struct share *shares = mmap(NULL, share_count * sizeof(*shares), PROT_READ | PROT_WRITE,
                                MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shares == MAP_FAILED)
        err(EXIT_FAILURE, "mmap");
    for (size_t i = 0; i < share_count; i++)
        shares[i] = (struct share){.next = first + count * i / share_count,
                                   .end = first + count * (i + 1) / share_count};
    long failures = run_shares(shares, share_count, count == 1);
    if (failures > 0) {
        printf("%ld of %" PRIu64 " programs from seed %" PRIu64 " failed\n", failures, count,
               first);
        return EXIT_FAILURE;
    }

    struct tally tally = {0};
    for (size_t i = 0; i < share_count; i++)
        add_tally(&tally, &shares[i].tally);
    printf(
        "%" PRIu64 " programs from seed %" PRIu64 " broke no rule\n"
        "%ld requests, %ld outcomes taken from offers, %ld tries granted\n"
        "%ld crashes, %ld unloads, %ld suspensions, %ld undos\n"
        "%ld restarts, %ld hand-ins, %ld cleanups, %ld stopped tries, %ld overdue, %ld timeouts\n"
        "%ld edits, %ld changes accepted, %ld forced, %ld reruns, %ld look-ups\n"
        "%ld asks, %ld replies, %ld questions given back, %ld continues, %ld withdrawn\n"
        "%ld executions completed, %ld failed, %ld were cancelled\n",
        count, first, tally.requests, tally.taken, tally.granted, tally.crashes, tally.unloads,
        tally.suspensions, tally.undos, tally.restarts, tally.hand_ins, tally.cleanups, tally.stops,
        tally.overdue, tally.timeouts, tally.edits, tally.accepted, tally.forced, tally.reruns,
        tally.lookups, tally.asks, tally.replies, tally.given_back, tally.continues,
        tally.withdrawn, tally.completed, tally.failed, tally.cancelled);
    return 0;
}
