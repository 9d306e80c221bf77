package tcmh.api;

import java.io.FileInputStream;
import java.io.ObjectInputStream;
import java.util.zip.GZIPInputStream;
import org.codehaus.mojo.animal_sniffer.Clazz;

/** Prints an Animal Sniffer signature file, a class a line: its name, its supertypes and its members. */
public final class ListApi {
    public static void main(String[] arguments) throws Exception {
        try (ObjectInputStream in = new ObjectInputStream(new GZIPInputStream(new FileInputStream(arguments[0])))) {
            for (Clazz type = (Clazz) in.readObject(); type != null; type = (Clazz) in.readObject()) {
                System.out.println(type.getName() + "\t" + type.getSuperClass() + " "
                        + String.join(" ", type.getSuperInterfaces()) + "\t" + String.join(" ", type.getSignatures()));
            }
        }
    }
}
