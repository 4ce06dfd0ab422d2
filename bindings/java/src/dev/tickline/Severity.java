package dev.tickline;

/** How serious a message is. {@code tickline messages --severity} selects by it. */
public enum Severity {
    TRACE(1),
    DEBUG(2),
    INFO(3),
    WARNING(4),
    ERROR(5),
    FATAL(6);

    /** The C library's tickline_severity. */
    final int code;

    Severity(int code) {
        this.code = code;
    }
}
