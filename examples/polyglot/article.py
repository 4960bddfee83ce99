#!/usr/bin/env python3
"""Prepares an article with children in C and Node, and waits for an editor."""

import rouse


@rouse.workflow
def article(ctx: rouse.Context, draft: dict[str, str]) -> dict[str, object]:
    words, slug = ctx.parallel("prepare", [
        # Bytes go as they are, which spares the C program from parsing JSON.
        lambda: ctx.call("count", draft["text"].encode()),
        lambda: ctx.call("slug", draft["title"]),
    ])
    ctx.log.info("%s has %d words, and needs an editor", slug, words)
    editor = ctx.receive("approval", timeout="3 days")
    return {"slug": slug, "words": words, "editor": editor}


if __name__ == "__main__":
    rouse.serve(article)
