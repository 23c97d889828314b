#include "symbolize/charged_frames.h"

size_t charged_frames(const struct profile *profile, const struct names *names, uint32_t node,
		      uint32_t probe, bool pass_wrappers, struct charged_frame *frames,
		      size_t capacity)
{
	bool has_innermost = false;
	size_t count = 0;

	frames[0] =
		(struct charged_frame){&names->probes[probe].frame, names->probes[probe].module};
	while (node >= TOP_LIMIT && count < capacity) {
		const struct stack_node at = profile_node(profile, node);
		const struct named_site *site = at.site != NO_INDEX ? &names->sites[at.site] : NULL;

		for (size_t i = 0; site != NULL && i < site->frame_count && count < capacity; i++) {
			const struct charged_frame found = {&site->frames[i], site->module};

			if (count > 0 || !pass_wrappers || !found.frame->is_wrapper)
				frames[count++] = found;
			else if (!has_innermost)
				frames[0] = found;
			has_innermost = true;
		}
		node = at.parent;
	}
	return MAX_OF(count, 1);
}
