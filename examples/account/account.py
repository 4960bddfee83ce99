#!/usr/bin/env python3
"""A bank account for each key. It takes one question at a time, and has no process in between."""

import rouse

# The journal is replayed at each load, so it is started afresh after this many questions.
QUESTIONS_IN_A_ROUND = 50


@rouse.workflow
def account(ctx: rouse.Context, _: None) -> None:
    balance = ctx.get("balance", 0)
    for _count in range(QUESTIONS_IN_A_ROUND):
        # The data is read as bytes, so that a malformed amount cannot fail the account.
        question = ctx.receive_message("deposit", "withdraw", "balance", bytes=True)
        text = question.data.strip()
        if not question.asked:
            ctx.log.warning("ignored a %s that was sent, not asked", question.name)
        elif question.name == "balance":
            question.reply(balance)
        elif not text.isdigit() or len(text) > 15:
            question.reject("an amount is a whole number of cents")
        elif question.name == "withdraw" and int(text) > balance:
            question.reject(f"the balance is only {balance}")
        else:
            balance += int(text) if question.name == "deposit" else -int(text)
            with ctx.scope("book", atomic=True):
                ctx.set("balance", balance)
                question.reply(balance)
    ctx.continue_()


rouse.serve(account)
