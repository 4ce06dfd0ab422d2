package dev.tickline;

/**
 * A value over time. Plots of one name are one series.
 *
 * @see Tickline#createPlot
 */
public final class Plot {
    private final Name name;

    Plot(Name name) {
        this.name = name;
    }

    /** What a plot's values are. */
    public enum Format {
        NUMBER(0),
        BYTES(1),
        /** 100 is the whole. */
        PERCENT(2);

        /** The C library's tickline_plot_format. */
        private final int code;

        Format(int code) {
            this.code = code;
        }
    }

    /** Records a real number. */
    public void setValue(double value) {
        if (Library.isLoaded()) {
            Native.plotReal(name.handle(), value);
        }
    }

    /** Records an integer, which stays exact. */
    public void setValue(long value) {
        if (Library.isLoaded()) {
            Native.plotInt(name.handle(), value);
        }
    }

    /** Says how it is shown: as steps or as a line, and in a colour (0xRRGGBB) or 0. */
    public Plot configure(Format format, boolean steps, int color) {
        if (Library.isLoaded()) {
            int code = (format == null ? Format.NUMBER : format).code;
            Native.configurePlot(name.handle(), code, steps, color);
        }
        return this;
    }
}
