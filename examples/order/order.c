/* An order: reserve the stock and charge the card at once, wait for approval until a deadline, then
 * ship as a child instance. If any of it fails, the charge is refunded and the stock released.
 *
 *     roused -c build/examples/order/c.conf &
 *     rouse start order --id o-1 --input teapot
 *     rouse send o-1 approval --data yes
 *     rouse wait o-1 && rouse history o-1
 *
 * The warehouse, the bank and the carrier are lines in the file `ledger`. */
#include <rouse.h>

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A step. Its key stands for the reference that a real service would use to ignore a repeat. */
static int enter(struct rouse *at, void *action)
{
    const struct rouse_info *info = rouse_info(at);
    FILE *ledger = fopen("ledger", "ae");
    if (!ledger)
        return rouse_fail(at, "cannot open the ledger: %s", strerror(errno));
    fprintf(ledger, "%s %s %s\n", (const char *)action, info->instance, info->key);
    if (fclose(ledger) != 0)
        return rouse_fail(at, "cannot write the ledger: %s", strerror(errno));
    return rouse_outputf(at, "%s", info->key);
}

static int release(struct rouse *at, struct rouse_bytes reservation)
{
    (void)reservation;
    return rouse_step(at, "release", enter, "release", NULL,
                      &(struct rouse_step_options){.retries = 5});
}

static int refund(struct rouse *at, struct rouse_bytes receipt)
{
    (void)receipt;
    return rouse_step(at, "refund", enter, "refund", NULL,
                      &(struct rouse_step_options){.retries = 5});
}

static int reserve(struct rouse *at, void *argument)
{
    (void)argument;
    return rouse_step(at, "reserve", enter, "reserve", NULL,
                      &(struct rouse_step_options){.retries = 3, .undo = release});
}

static int charge(struct rouse *at, void *receipt)
{
    return rouse_step(at, "charge", enter, "charge", receipt,
                      &(struct rouse_step_options){.once = true, .undo = refund});
}

static int approve(struct rouse *at, int64_t patience)
{
    struct rouse_bytes answer;
    int status = rouse_receive(at, "approval", patience, &answer, NULL);
    if (status == ROUSE_TIMEOUT)
        return rouse_fail(at, "nobody approved the order in time");
    if (status != ROUSE_OK)
        return status;
    bool yes = strcspn(answer.data, "\r\n") == 3 && strncmp(answer.data, "yes", 3) == 0;
    return yes ? ROUSE_OK : rouse_fail(at, "the order was refused: %s", answer.data);
}

static int order(struct rouse *at, void *argument)
{
    const int64_t *patience = argument;
    struct rouse_bytes receipt, parcel;
    struct rouse_branch prepare[] = {{reserve, NULL}, {charge, &receipt}};

    ROUSE_TRY(rouse_parallel(at, "prepare", prepare, 2, NULL));
    ROUSE_TRY(approve(at, *patience));
    ROUSE_TRY(rouse_call(at, "shipping", rouse_input(at), &parcel, NULL));
    return rouse_outputf(at, "%s, receipt %s\n", parcel.data, receipt.data);
}

static int shipping(struct rouse *at, void *argument)
{
    (void)argument;
    if (rouse_input(at).size == 0)
        return rouse_fail(at, "there is nothing to ship");
    ROUSE_TRY(
        rouse_step(at, "ship", enter, "ship", NULL, &(struct rouse_step_options){.retries = 3}));
    return rouse_outputf(at, "shipped %s", rouse_input(at).data);
}

int main(void)
{
    const char *seconds = getenv("APPROVAL_SECONDS");
    int64_t patience = seconds ? strtol(seconds, NULL, 10) * ROUSE_SECOND : ROUSE_DAY;
    const struct rouse_workflow workflows[] = {{"order", order}, {"shipping", shipping}};
    return rouse_serve(workflows, 2, &(struct rouse_serve_options){.argument = &patience});
}
