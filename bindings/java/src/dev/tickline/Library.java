package dev.tickline;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.Locale;

/**
 * Loads the native library, which the system can do only from a file.
 *
 * <p>Java wants a library of its own for each class loader. The first has all of Tickline in it.
 * Later ones are plugins that use that one, since each whole copy takes from a small reserve of
 * thread-local storage that the process seldom gets back: an application server would run out after
 * some twenty deployments.
 */
final class Library {
    private static final String FILE_PROPERTY = "tickline.library";
    private static final String FOLDER_PROPERTY = "tickline.tmpdir";

    /** Tells other class loaders. It holds the process id, since a child may inherit it. */
    private static final String LOADED_PROPERTY = "tickline.loaded.in";

    private static volatile boolean loaded;

    private Library() {}

    static boolean isLoaded() {
        return loaded;
    }

    static synchronized void load() {
        if (loaded) {
            return;
        }
        String file = System.getProperty(FILE_PROPERTY, "");
        String process = Long.toString(ProcessHandle.current().pid());
        if (process.equals(System.getProperty(LOADED_PROPERTY))) {
            loadFromJar("libtickline-java-plugin.so");
        } else if (file.isEmpty()) {
            loadFromJar("libtickline-java.so");
        } else {
            System.load(new File(file).getAbsolutePath());
        }
        Native.isRecording(); // another library than ours fails here, and not at some later event
        System.setProperty(LOADED_PROPERTY, process);
        loaded = true;
    }

    /** As uname has it, and so the build. */
    private static String platform() {
        String processor = System.getProperty("os.arch");
        return System.getProperty("os.name").toLowerCase(Locale.ROOT) + "-"
                + ("amd64".equals(processor) ? "x86_64" : processor);
    }

    private static void loadFromJar(String name) {
        String folder = System.getProperty(FOLDER_PROPERTY, System.getProperty("java.io.tmpdir"));
        String resource = platform() + "/" + name;
        try (InputStream library = Library.class.getResourceAsStream(resource)) {
            if (library == null) {
                throw new UnsatisfiedLinkError(
                        "this tickline.jar has no native library for " + platform());
            }
            loadCopy(library, Path.of(folder).toAbsolutePath());
        } catch (IOException | InvalidPathException cause) {
            throw failure(folder, cause);
        }
    }

    /**
     * The file is new, has a random name, and is its owner's alone, so nobody can swap what is
     * loaded. It goes at once, so that a process that is killed leaves nothing behind.
     */
    private static void loadCopy(InputStream library, Path folder) throws IOException {
        Path copy = Files.createTempFile(folder, "libtickline-java-", ".so");
        try {
            try (OutputStream output = Files.newOutputStream(copy)) {
                library.transferTo(output);
            }
            System.load(copy.toString());
        } catch (UnsatisfiedLinkError cause) {
            throw failure(folder.toString(), cause);
        } finally {
            if (!copy.toFile().delete()) {
                copy.toFile().deleteOnExit();
            }
        }
    }

    private static UnsatisfiedLinkError failure(String folder, Throwable cause) {
        UnsatisfiedLinkError error = new UnsatisfiedLinkError(
                "cannot load Tickline's native library by way of " + folder + " (" + cause
                + "). If that folder is missing, read-only or mounted noexec, name another with -D"
                + FOLDER_PROPERTY + "=FOLDER");
        error.initCause(cause);
        return error;
    }
}
