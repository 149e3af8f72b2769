import com.sun.source.util.JavacTask;
import java.io.IOException;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import javax.tools.StandardLocation;
import javax.tools.ToolProvider;

/** Compiler MODULE FOLDER: javac parses and checks a folder of the JDK's own sources, or of -Dsources=ZIP. */
public class Compiler {
    /** The trees and symbols, as they stand before code is generated. */
    static List<Object> kept;

    public static void main(String[] args) throws IOException {
        var zip = System.getProperty("sources", System.getProperty("java.home") + "/lib/src.zip");
        var archive = FileSystems.newFileSystem(Path.of(zip));
        var module = archive.getPath(args[0]);
        var sources = Files.walk(module.resolve(args[1])).filter(file -> file.toString().endsWith(".java"));

        var javac = ToolProvider.getSystemJavaCompiler();
        var files = javac.getStandardFileManager(null, null, null);
        files.setLocationForModule(StandardLocation.MODULE_SOURCE_PATH, args[0], List.of(module));
        var units = files.getJavaFileObjectsFromPaths(sources.sorted().toList());
        var options = List.of("-proc:none", "-nowarn", "-d", System.getProperty("java.io.tmpdir"));
        var task = (JavacTask) javac.getTask(null, files, diagnostic -> {}, options, null, units);
        kept = List.of(task, task.parse(), task.analyze());
    }
}
