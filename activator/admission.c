#include "activator/admission.h"

const struct admission_candidate *admission_choose(const struct admission_load *load,
                                                   const struct admission_candidate *candidates,
                                                   size_t count)
{
    if (load->workers >= load->max_workers || load->starting >= load->max_starting)
        return NULL;
    const struct admission_candidate *best = NULL;
    for (size_t i = 0; i < count; i++)
        if (!best || candidates[i].siblings < best->siblings)
            best = &candidates[i];
    return best;
}

bool admission_crowded(const struct admission_load *load,
                       const struct admission_candidate *candidates, size_t count)
{
    int unserved = 0;
    for (size_t i = 0; i < count; i++)
        unserved += candidates[i].siblings == 0;
    return load->workers >= load->max_workers && load->workers > load->leaving &&
           unserved > load->leaving;
}
