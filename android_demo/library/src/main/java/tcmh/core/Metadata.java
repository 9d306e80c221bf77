package tcmh.core;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.zip.CRC32;
import org.json.JSONException;
import org.json.JSONObject;

/** The JSON line inside a model file. Mirrors runtime/metadata.py. */
public final class Metadata {
    private static final int FORMAT_VERSION = 3;
    private static final Pattern HEAD = Pattern.compile("\\{\"tcmh_format\":(\\d{1,9}),\"crc32\":\"([0-9a-f]{8})\"");

    private Metadata() {}

    /** Reads the buffer from its start to its limit, and leaves its position alone. */
    public static ModelSpec readSpec(ByteBuffer model) throws IOException {
        ByteBuffer whole = model.duplicate();
        whole.rewind();
        byte[] bytes = new byte[whole.remaining()];
        whole.get(bytes);
        String text = new String(bytes, StandardCharsets.ISO_8859_1); // one character a byte, so offsets agree
        Matcher head = HEAD.matcher(text);
        if (!head.find()) {
            throw new IOException(
                    "the model holds no tcmh metadata, so it is cut short or was not written by `python -m convert`");
        }
        if (Integer.parseInt(head.group(1)) > FORMAT_VERSION) {
            throw new IOException("the model has format " + head.group(1) + ", and this library reads up to "
                    + FORMAT_VERSION + ": upgrade the library");
        }
        // Interpreters trust their input, so damage has to be caught before one sees the file.
        CRC32 checksum = new CRC32();
        checksum.update(bytes, 0, head.start(2));
        checksum.update(bytes, head.end(2), bytes.length - head.end(2));
        if (checksum.getValue() != Long.parseLong(head.group(2), 16)) {
            throw new IOException(
                    "the model is damaged or was edited (its checksum differs): copy or convert it again");
        }
        try {
            return new ModelSpec(new JSONObject(text.substring(head.start(), text.indexOf('\n', head.end()))));
        } catch (JSONException error) {
            throw new IOException("the model's metadata cannot be read: " + error.getMessage(), error);
        }
    }
}
