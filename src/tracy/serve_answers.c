/* Tracy's queries. They are only ever looked up in our own tables and in the trace, whatever they
 * hold, and each has exactly one answer, since Tracy counts those to know that it may ask more. */
#include "tracy/serve_internal.h"

/* A recorder finds symbols a little after their stacks, and Tracy asks only once. So while a file
 * grows, some answers wait. Many never come, as for what a disassembly calls, and Tracy may have as
 * few as 1,260 queries under way. So all but the latest are given up after a while. */
enum { POSTPONED_FOR_GOOD = 1000, POSTPONED_LIMIT = 8192 };
#define POSTPONED_NS (5 * TL_SECOND)

typedef struct {
    tl_tracy_query query;
    tl_buffer path;
    uint64_t asked_ns;
} postponed;

static bool try_answer(tl_feed *feed, const tl_tracy_query *query, tl_text path, bool may_wait) {
    if (query->type == TL_TRACY_ASK_STACK_FRAME)
        return tl_feed_answer_frame(feed, query->address, may_wait);
    if (query->type == TL_TRACY_ASK_CODE)
        return tl_feed_answer_code(feed, query->address, query->extra, may_wait);
    return tl_feed_answer_source(feed, (uint32_t)query->address, path, may_wait);
}

static void answer_or_postpone(tl_feed *feed, const tl_tracy_query *query) {
    tl_text path = tl_text_of("");
    if (query->type == TL_TRACY_ASK_SOURCE && feed->asked_text.size)
        path = (tl_text){(const char *)feed->asked_text.data,
                         strnlen((const char *)feed->asked_text.data, feed->asked_text.size)};
    if (try_answer(feed, query, path,
                   feed->is_following && TL_LENGTH(postponed, &feed->postponed) < POSTPONED_LIMIT))
        return;
    postponed *added = tl_buffer_extend(&feed->postponed, sizeof *added);
    if (!tl_feed_require(feed, added))
        return;
    *added = (postponed){*query, tl_buffer_make(&tl_heap), tl_os_monotonic_ns()};
    tl_buffer_add(&added->path, path.data, path.size);
}

void tl_feed_answer_postponed(tl_feed *feed, bool has_grown) {
    postponed *all = TL_ITEMS(postponed, &feed->postponed);
    size_t count = TL_LENGTH(postponed, &feed->postponed), kept = 0;
    uint64_t now_ns = tl_os_monotonic_ns();
    for (size_t i = 0; i < count; i++) {
        const tl_tracy_query *query = &all[i].query;
        bool may_wait = feed->is_following && (count - i <= POSTPONED_FOR_GOOD ||
                                               now_ns - all[i].asked_ns < POSTPONED_NS);
        bool is_worth_trying =
            !may_wait || (has_grown && (query->type != TL_TRACY_ASK_STACK_FRAME ||
                                        tl_feed_has_entry(feed, query->address)));
        if (feed->is_over ||
            (is_worth_trying && try_answer(feed, query, tl_buffer_text(&all[i].path), may_wait)))
            tl_buffer_free(&all[i].path);
        else
            all[kept++] = all[i];
    }
    feed->postponed.size = kept * sizeof *all;
}

static void set_parameter(tl_feed *feed, uint64_t number_and_value) {
    const tl_tracy_offer *offer = feed->offer;
    tl_text name = tl_feed_parameter_name(feed, (uint32_t)(number_and_value >> 32));
    if (name.size && (!offer->set_parameter ||
                      !offer->set_parameter(offer->context, name, (int32_t)number_and_value)))
        tl_tracy_say(offer, true, "'%.*s' was not set: that needs a program under run --tracy",
                     (int)name.size, name.data);
}

/* A path comes 12 bytes a query, before the query for its source, and after its module's. */
static void take_data(tl_feed *feed, const tl_tracy_query *query) {
    if (query->type == TL_TRACY_ASK_TO_TAKE_DATA)
        feed->asked_text.size = 0;
    else if (feed->asked_text.size <= TL_FEED_PATH_SIZE)
        tl_buffer_add(&feed->asked_text, (const char *)query + sizeof query->type,
                      sizeof *query - sizeof query->type);
}

static void answer(tl_feed *feed, const tl_tracy_query *query) {
    uint64_t address = query->address;
    switch (query->type) {
    case TL_TRACY_ASK_STRING:
        tl_feed_put_data(feed, TL_TRACY_ITEM_STRING, address, tl_feed_string_at(feed, address));
        break;
    case TL_TRACY_ASK_PLOT_NAME:
        tl_feed_put_data(feed, TL_TRACY_ITEM_PLOT_NAME, address, tl_feed_string_at(feed, address));
        break;
    case TL_TRACY_ASK_FRAME_NAME:
        tl_feed_put_data(feed, TL_TRACY_ITEM_FRAME_NAME, address, tl_feed_string_at(feed, address));
        feed->frame_names_unasked -= feed->frame_names_unasked > 0;
        break;
    case TL_TRACY_ASK_THREAD_NAME:
    case TL_TRACY_ASK_FIBER_NAME:
    case TL_TRACY_ASK_EXTERNAL_NAME:
        tl_feed_answer_thread(feed, query);
        break;
    case TL_TRACY_ASK_LOCATION:
        tl_feed_answer_location(feed, address);
        break;
    case TL_TRACY_ASK_SYMBOL:
        tl_feed_answer_symbol(feed, address);
        break;
    case TL_TRACY_ASK_STACK_FRAME:
    case TL_TRACY_ASK_CODE:
    case TL_TRACY_ASK_SOURCE:
        answer_or_postpone(feed, query);
        break;
    case TL_TRACY_ASK_TO_SET_PARAMETER:
        set_parameter(feed, address);
        TL_FEED_PUT(feed, ANSWER_NOTHING, "", 0);
        break;
    case TL_TRACY_ASK_TO_TAKE_DATA:
    case TL_TRACY_ASK_TO_TAKE_DATA_PART:
        take_data(feed, query);
        TL_FEED_PUT(feed, ANSWER_NOTHING, "", 0);
        break;
    default:
        if (query->type != TL_TRACY_ASK_TO_END && query->type != TL_TRACY_ASK_TO_DISCONNECT)
            tl_tracy_say(feed->offer, true, "dropped a connection that sent an unknown query, %u",
                         query->type);
        feed->is_told_to_end = query->type == TL_TRACY_ASK_TO_END;
        feed->is_over = true;
    }
}

/* An answer that fills the frame makes the inbox grow, and move. */
void tl_feed_answer(tl_feed *feed) {
    tl_buffer *inbox = &feed->peer->inbox;
    tl_tracy_query query;
    size_t taken = 0;
    if (TL_LIKELY(inbox->size < sizeof query))
        return;
    for (size_t size = inbox->size; size - taken >= sizeof query && !feed->is_over;
         taken += sizeof query) {
        memcpy(&query, inbox->data + taken, sizeof query);
        answer(feed, &query);
    }
    memmove(inbox->data, inbox->data + taken, inbox->size -= taken);
}
