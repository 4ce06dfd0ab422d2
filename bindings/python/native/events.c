/* Each function converts its other arguments first and finds its site last, so that there is only
 * the site to release. */
#include "events.h"

#include "arguments.h"
#include "site.h"
#include "threads.h"

static PyObject *no_name;

bool tl_py_events_init(void) {
    no_name = PyUnicode_FromString("");
    return no_name != NULL;
}

/* The caller's. Both arguments may be null. */
static tl_py_site *site_for(PyObject *name, PyObject *channel) {
    if ((name && !tl_py_is_str(name, "name")) || !tl_py_is_channel(channel))
        return NULL;
    tl_py_thread_introduce();
    return tl_py_site_here(&(tl_py_label){name ? name : no_name, channel, 0});
}

/* What an event's function returns. `site` is null after an error. */
static PyObject *finish(tl_py_site *site) {
    if (!site)
        return NULL;
    Py_DECREF(site);
    Py_RETURN_NONE;
}

/* ---- Those with only a name: frames and instants ---- */

#define NAMED_EVENT(event, required, record)                                                       \
    static PyObject *event(PyObject *Py_UNUSED(module), TL_PY_PARAMETERS) {                        \
        static const tl_py_signature signature = {#event, required, 1, {"name", "channel"}};       \
        return named_event(&signature, record, TL_PY_GIVEN);                                       \
    }

static PyObject *named_event(const tl_py_signature *signature, void (*record)(tickline_site *),
                             TL_PY_PARAMETERS) {
    tl_py_arguments parsed;
    tl_py_site *site =
        tl_py_parse(signature, TL_PY_GIVEN, &parsed) ? site_for(parsed.at[0], parsed.at[1]) : NULL;
    if (site)
        record(site->site);
    return finish(site);
}

NAMED_EVENT(frame, 0, tickline_frame_mark)
NAMED_EVENT(frame_begin, 1, tickline_frame_begin)
NAMED_EVENT(frame_end, 1, tickline_frame_end)
NAMED_EVENT(instant, 1, tickline_instant)
NAMED_EVENT(process_instant, 1, tickline_process_instant)

static PyObject *frame_image(PyObject *Py_UNUSED(module), TL_PY_PARAMETERS) {
    static const tl_py_signature signature = {
        "frame_image", 3, 3, {"rgba", "width", "height", "name", "frames_ago", "flip", "channel"}};
    tl_py_arguments parsed;
    uint64_t width, height, frames_ago;
    Py_buffer pixels;
    if (!tl_py_parse(&signature, TL_PY_GIVEN, &parsed) ||
        !tl_py_to_unsigned(parsed.at[1], "width", INT32_MAX, &width) ||
        !tl_py_to_unsigned(parsed.at[2], "height", INT32_MAX, &height) ||
        !tl_py_to_unsigned(parsed.at[4], "frames_ago", INT32_MAX, &frames_ago))
        return NULL;
    int flip = parsed.at[5] ? PyObject_IsTrue(parsed.at[5]) : 0;
    if (flip < 0 || PyObject_GetBuffer(parsed.at[0], &pixels, PyBUF_SIMPLE) < 0)
        return NULL;
    tl_py_site *site = NULL;
    unsigned long long size = 4ULL * width * height;
    if ((size_t)pixels.len == size)
        site = site_for(parsed.at[3], parsed.at[6]);
    else
        PyErr_Format(PyExc_ValueError, "rgba must have 4 * width * height = %llu bytes, not %zd",
                     size, pixels.len);
    if (site) { /* megabytes to copy, and perhaps a wait for room */
        PyThreadState *thread = PyEval_SaveThread();
        tickline_frame_image(site->site, pixels.buf, (uint32_t)width, (uint32_t)height,
                             (uint32_t)frames_ago, flip);
        PyEval_RestoreThread(thread);
    }
    PyBuffer_Release(&pixels);
    return finish(site);
}

/* ---- Those with an id: flows and async zones ---- */

#define EVENT_WITH_ID(event, required, ...)                                                        \
    static PyObject *event(PyObject *Py_UNUSED(module), TL_PY_PARAMETERS) {                        \
        static const tl_py_signature signature = {#event, required, required, {__VA_ARGS__}};      \
        return event_with_id(&signature, tickline_##event, TL_PY_GIVEN);                           \
    }

/* The id is the last required argument. */
static PyObject *event_with_id(const tl_py_signature *signature,
                               void (*record)(tickline_site *, uint64_t), TL_PY_PARAMETERS) {
    tl_py_arguments parsed;
    uint64_t id;
    int id_at = signature->required - 1;
    if (!tl_py_parse(signature, TL_PY_GIVEN, &parsed) ||
        !tl_py_to_unsigned(parsed.at[id_at], "id", UINT64_MAX, &id))
        return NULL;
    tl_py_site *site = site_for(id_at ? parsed.at[0] : NULL, parsed.at[id_at + 1]);
    if (site)
        record(site->site, id);
    return finish(site);
}

EVENT_WITH_ID(flow_begin, 2, "name", "id", "channel")
EVENT_WITH_ID(flow_step, 1, "id", "channel")
EVENT_WITH_ID(flow_end, 1, "id", "channel")
EVENT_WITH_ID(async_begin, 2, "name", "id", "channel")
EVENT_WITH_ID(async_end, 1, "id", "channel")

/* ---- The rest ---- */

static PyObject *plot(PyObject *Py_UNUSED(module), TL_PY_PARAMETERS) {
    static const tl_py_signature signature = {"plot", 2, 2, {"name", "value", "channel"}};
    tl_py_arguments parsed;
    tl_py_number value;
    if (!tl_py_parse(&signature, TL_PY_GIVEN, &parsed) ||
        !tl_py_to_number(parsed.at[1], "value", &value))
        return NULL;
    tl_py_site *site = site_for(parsed.at[0], parsed.at[2]);
    if (!site)
        return NULL;
    if (value.kind == TL_PY_SIGNED)
        tickline_plot_int(site->site, (int64_t)value.bits);
    else if (value.kind == TL_PY_UNSIGNED)
        tickline_plot_uint(site->site, value.bits);
    else
        tickline_plot_real(site->site, value.real);
    return finish(site);
}

static PyObject *plot_configure(PyObject *Py_UNUSED(module), TL_PY_PARAMETERS) {
    static const tl_py_signature signature = {
        "plot_configure", 1, 1, {"name", "format", "style", "color"}};
    static const char *const formats[] = {[TICKLINE_PLOT_NUMBER] = "number",
                                          [TICKLINE_PLOT_BYTES] = "bytes",
                                          [TICKLINE_PLOT_PERCENT] = "percent",
                                          NULL};
    static const char *const styles[] = {"line", "steps", NULL};
    tl_py_arguments parsed;
    int format, has_steps;
    uint32_t color;
    if (!tl_py_parse(&signature, TL_PY_GIVEN, &parsed) ||
        !tl_py_to_choice(parsed.at[1], "format", formats, &format) ||
        !tl_py_to_choice(parsed.at[2], "style", styles, &has_steps) ||
        !tl_py_to_color(parsed.at[3], &color))
        return NULL;
    tl_py_site *site = site_for(parsed.at[0], NULL);
    if (site)
        tickline_plot_configure(site->site, (tickline_plot_format)format,
                                has_steps ? TICKLINE_PLOT_STEPS : TICKLINE_PLOT_LINE, color);
    return finish(site);
}

static PyObject *message(PyObject *Py_UNUSED(module), TL_PY_PARAMETERS) {
    static const tl_py_signature signature = {
        "message", 1, 1, {"text", "severity", "color", "channel"}};
    static const char *const severities[] = {"trace", "debug", "info", "warning",
                                             "error", "fatal", NULL};
    tl_py_arguments parsed;
    tl_py_text text;
    int rank;
    uint32_t color;
    if (!tl_py_parse(&signature, TL_PY_GIVEN, &parsed) ||
        !tl_py_to_choice(parsed.at[1], "severity", severities, &rank) ||
        !tl_py_to_color(parsed.at[2], &color) || !tl_py_to_text(parsed.at[0], "text", &text))
        return NULL;
    int severity = parsed.at[1] ? TICKLINE_SEVERITY_TRACE + rank : TICKLINE_SEVERITY_INFO;
    tl_py_site *site = site_for(NULL, parsed.at[3]);
    if (site)
        tickline_message(site->site, (tickline_severity)severity, color, text.data, text.size);
    Py_XDECREF(text.owner);
    return finish(site);
}

static PyObject *track_zone(PyObject *Py_UNUSED(module), TL_PY_PARAMETERS) {
    static const tl_py_signature signature = {
        "track_zone", 4, 4, {"track", "name", "start_ns", "end_ns", "channel"}};
    tl_py_arguments parsed;
    uint64_t start_ns, end_ns;
    if (!tl_py_parse(&signature, TL_PY_GIVEN, &parsed) ||
        !tl_py_to_unsigned(parsed.at[2], "start_ns", UINT64_MAX, &start_ns) ||
        !tl_py_to_unsigned(parsed.at[3], "end_ns", UINT64_MAX, &end_ns))
        return NULL;
    PyObject *track = tl_py_to_name(parsed.at[0], "track");
    tl_py_site *site = track ? site_for(parsed.at[1], parsed.at[4]) : NULL;
    if (site)
        tickline_track_zone(PyBytes_AS_STRING(track), site->site, start_ns, end_ns);
    Py_XDECREF(track);
    return finish(site);
}

static PyObject *now_ns(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    return PyLong_FromUnsignedLongLong(tickline_now_ns());
}

static PyObject *app_info(PyObject *Py_UNUSED(module), PyObject *given) {
    tl_py_text text;
    if (!tl_py_to_text(given, "text", &text))
        return NULL;
    tickline_app_info(text.data, text.size);
    Py_XDECREF(text.owner);
    Py_RETURN_NONE;
}

#define EVENT(name, parameters, summary)                                                           \
    TL_PY_ENTRY(#name, name, "(" parameters ", channel=None)", summary)

PyMethodDef tl_py_event_functions[] = {
    EVENT(frame, "name='', *", "Ends a frame and begins the next. The main set's name is empty."),
    EVENT(frame_begin, "name, *", "Begins a frame of a set that has gaps."),
    EVENT(frame_end, "name, *", "Ends a frame of a set that has gaps."),
    EVENT(frame_image, "rgba, width, height, *, name='', frames_ago=0, flip=False",
          "Adds a picture of a frame, from a buffer of four bytes a pixel."),
    EVENT(instant, "name, *", "Marks a moment of the thread."),
    EVENT(process_instant, "name, *", "Marks a moment of the whole process."),
    EVENT(flow_begin, "name, id, *", "Begins an arrow through the zones that handle one job."),
    EVENT(flow_step, "id, *", "Leads a flow through the open zone."),
    EVENT(flow_end, "id, *", "Ends a flow."),
    EVENT(async_begin, "name, id, *", "Begins a zone that need not nest."),
    EVENT(async_end, "id, *", "Ends an async zone, on any thread."),
    EVENT(plot, "name, value, *", "Adds a value to a series. An int stays exact to 64 bits."),
    EVENT(message, "text, *, severity='info', color=0", "Puts a line on the thread's timeline."),
    EVENT(track_zone, "track, name, start_ns, end_ns, *",
          "Adds a past zone, with times from now_ns(), to a named track."),
    TL_PY_ENTRY("plot_configure", plot_configure,
                "(name, *, format='number', style='line', color=0)", "Says how a series is shown."),
    {"now_ns", now_ns, METH_NOARGS, "now_ns()\n--\n\nThe clock of all traces."},
    {"app_info", app_info, METH_O,
     "app_info(text, /)\n--\n\nSays anything about the program, for tickline info."},
    {NULL, NULL, 0, NULL}};
