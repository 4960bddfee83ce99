/* An instance with many unread messages, for each back end to count its work on. */
#pragma once

/* Sends `count` messages by key, each with a dedupe key. The first call starts the instance. */
void long_inbox_add(int count);

/* Loads the instance, reads one message from the front and one from the back by its name, and hands
 * the rest over to a successor. */
void long_inbox_read_and_hand_over(void);
