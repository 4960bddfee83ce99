/* The entry point of `roused --copy-store`, which copies one store into another. */
#pragma once

/* Copies the store, reports progress on stderr, and returns the exit status. */
int copy_store_main(const char *from, const char *to);
