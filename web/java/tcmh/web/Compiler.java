package tcmh.web;

import java.io.File;
import java.util.Arrays;
import org.teavm.backend.javascript.JSModuleType;
import org.teavm.tooling.ConsoleTeaVMToolLog;
import org.teavm.tooling.TeaVMProblemRenderer;
import org.teavm.tooling.TeaVMTool;
import org.teavm.tooling.TeaVMToolException;
import org.teavm.vm.TeaVMOptimizationLevel;

/** Compiles Bridge from the class path to the ES module at the path in its one argument. */
public final class Compiler {
    private Compiler() {}

    public static void main(String[] arguments) throws TeaVMToolException {
        File output = new File(arguments[0]);
        String[] classPath = System.getProperty("java.class.path").split(File.pathSeparator);
        TeaVMTool tool = new TeaVMTool();
        tool.setClassPath(Arrays.stream(classPath).map(File::new).toList());
        tool.setMainClass(Bridge.class.getName());
        tool.setTargetDirectory(output.getParentFile());
        tool.setTargetFileName(output.getName());
        tool.setJsModuleType(JSModuleType.ES2015);
        tool.setOptimizationLevel(TeaVMOptimizationLevel.ADVANCED);
        tool.setObfuscated(true);
        tool.getTransformers().add(CoreTransformer.class.getName());
        tool.setLog(new ConsoleTeaVMToolLog(false));
        tool.generate();
        if (!tool.getProblemProvider().getSevereProblems().isEmpty()) {
            TeaVMProblemRenderer.describeProblems(
                    tool.getDependencyInfo().getCallGraph(), tool.getProblemProvider(), tool.getLog());
            System.exit(1);
        }
    }
}
