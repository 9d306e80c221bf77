package tcmh.web;

import java.util.List;
import org.teavm.jso.JSObject;
import org.teavm.jso.core.JSArray;
import org.teavm.jso.core.JSBoolean;
import org.teavm.jso.core.JSMapLike;
import org.teavm.jso.core.JSNumber;
import org.teavm.jso.core.JSObjects;
import org.teavm.jso.core.JSString;

/** Builds a plain JavaScript object. */
final class ObjectBuilder {
    private final JSMapLike<JSObject> object = JSObjects.create();

    ObjectBuilder put(String key, JSObject value) {
        object.set(key, value);
        return this;
    }

    ObjectBuilder put(String key, double value) {
        return put(key, JSNumber.valueOf(value));
    }

    ObjectBuilder put(String key, boolean value) {
        return put(key, JSBoolean.valueOf(value));
    }

    ObjectBuilder put(String key, String value) {
        return put(key, JSString.valueOf(value));
    }

    ObjectBuilder put(String key, double[] values) {
        JSArray<JSNumber> array = new JSArray<>();
        for (double value : values) {
            array.push(JSNumber.valueOf(value));
        }
        return put(key, array);
    }

    ObjectBuilder put(String key, List<String> values) {
        JSArray<JSString> array = new JSArray<>();
        for (String value : values) {
            array.push(JSString.valueOf(value));
        }
        return put(key, array);
    }

    JSObject build() {
        return object;
    }
}
