package tcmh.web;

import java.util.Set;
import org.teavm.model.BasicBlock;
import org.teavm.model.ClassHolder;
import org.teavm.model.ClassHolderTransformer;
import org.teavm.model.ClassHolderTransformerContext;
import org.teavm.model.Instruction;
import org.teavm.model.MethodDescriptor;
import org.teavm.model.MethodHolder;
import org.teavm.model.MethodReference;
import org.teavm.model.instructions.InvokeInstruction;

/** Edits classes as TeaVM loads them, so that the core's sources need no special cases for the browser. */
public final class CoreTransformer implements ClassHolderTransformer {
    /** The module never needs their `toString`, which would link in String.format and java.time: 120 kB. */
    private static final Set<String> WITHOUT_TO_STRING =
            Set.of("org.json.JSONObject", "org.json.JSONArray", "tcmh.core.Transition");
    private static final MethodReference RINT = new MethodReference(Math.class, "rint", double.class, double.class);

    @Override
    public void transformClass(ClassHolder holder, ClassHolderTransformerContext context) {
        if (WITHOUT_TO_STRING.contains(holder.getName())) {
            holder.removeMethod(holder.getMethod(new MethodDescriptor("toString", String.class)));
        }
        if (holder.getName().startsWith("tcmh.core.")) {
            holder.getMethods().stream().filter(MethodHolder::hasProgram).forEach(CoreTransformer::replaceRint);
        }
    }

    private static void replaceRint(MethodHolder method) {
        for (BasicBlock block : method.getProgram().getBasicBlocks()) {
            for (Instruction instruction : block) {
                if (instruction instanceof InvokeInstruction call && call.getMethod().equals(RINT)) {
                    call.setMethod(new MethodReference(Rounding.class.getName(), RINT.getDescriptor()));
                }
            }
        }
    }
}
