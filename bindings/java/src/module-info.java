/** The Tickline profiler. Start at {@link dev.tickline.Tickline}. */
module dev.tickline {
    exports dev.tickline;
}
