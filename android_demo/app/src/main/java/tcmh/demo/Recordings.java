package tcmh.demo;

import java.io.File;
import java.io.IOException;
import java.io.OutputStream;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.time.LocalDateTime;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.zip.Deflater;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;
import tcmh.core.ModelSpec;

/** The recordings on this phone, one folder per label, as `python -m train --data` takes them. */
final class Recordings {
    private final File root;

    Recordings(File filesDir) {
        root = new File(filesDir, "recordings");
    }

    /** Whether every desktop system can name a folder after it, and training takes it. */
    static boolean isValidLabel(String label) {
        return label.matches("[\\p{L}\\p{N}][\\p{L}\\p{M}\\p{N} _-]{0,63}") && !label.equals(ModelSpec.UNKNOWN);
    }

    static String labelOf(File recording) {
        return recording.getParentFile().getName();
    }

    static String timestamp() {
        return LocalDateTime.now().format(DateTimeFormatter.ofPattern("yyyyMMdd-HHmmss", Locale.ROOT));
    }

    File create(String label) throws IOException {
        File folder = Files.createDirectories(new File(root, label).toPath()).toFile();
        String stem = label + "-" + timestamp();
        File file = new File(folder, stem + ".csv");
        for (int copy = 2; !file.createNewFile(); copy++) {
            file = new File(folder, stem + "-" + copy + ".csv");
        }
        return file;
    }

    List<File> list() {
        List<File> recordings = new ArrayList<>();
        for (File folder : children(root)) {
            recordings.addAll(children(folder));
        }
        Collections.sort(recordings);
        return recordings;
    }

    void exportAll(OutputStream out) throws IOException {
        try (ZipOutputStream zip = new ZipOutputStream(out)) {
            zip.setLevel(Deflater.BEST_SPEED);
            for (File recording : list()) {
                zip.putNextEntry(new ZipEntry(labelOf(recording) + "/" + recording.getName()));
                export(recording, zip);
            }
        }
    }

    /** Copies whole rows only: a flat battery or a full disk can leave half of one. */
    static void export(File recording, OutputStream out) throws IOException {
        try (RandomAccessFile in = new RandomAccessFile(recording, "r")) {
            long size = in.length();
            for (; size > 0; size--) {
                in.seek(size - 1);
                if (in.read() == '\n') {
                    break;
                }
            }
            in.seek(0);
            byte[] chunk = new byte[64 * 1024];
            for (long left = size; left > 0; left -= chunk.length) {
                int byteCount = (int) Math.min(left, chunk.length);
                in.readFully(chunk, 0, byteCount);
                out.write(chunk, 0, byteCount);
            }
        }
    }

    private static List<File> children(File folder) {
        File[] files = folder.listFiles();
        return files == null ? Collections.<File>emptyList() : Arrays.asList(files);
    }
}
