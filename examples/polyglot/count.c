/* Counts the words of its input. A number is JSON, so the Python caller can read the result. */
#include <rouse.h>

#include <ctype.h>

static int count(struct rouse *at, void *argument)
{
    (void)argument;
    struct rouse_bytes text = rouse_input(at);
    size_t words = 0;
    bool inside = false;
    for (size_t i = 0; i < text.size; i++) {
        bool letter = !isspace((unsigned char)text.data[i]);
        words += letter && !inside;
        inside = letter;
    }
    return rouse_outputf(at, "%zu", words);
}

int main(void)
{
    const struct rouse_workflow workflows[] = {{"count", count}};
    return rouse_serve(workflows, 1, NULL);
}
