import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.nio.file.StandardOpenOption;
import java.util.function.Supplier;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.hadoop.hive.metastore.IHMSHandler;
import org.apache.hadoop.hive.metastore.TSetIpAddressProcessor;
import org.apache.thrift.server.TThreadPoolServer;
import org.apache.thrift.transport.TServerSocket;

/** Hive's own metastore on Derby, in any version. Its launcher would listen on every interface. */
public final class Metastore {
  static final String DATABASE = "jdbc:derby:memory:hive;create=true";

  private Metastore() {}

  /** A metastore makes a folder for each table, and S3 has no folders to make. */
  public static final class NoFolders extends RawLocalFileSystem {
    @Override
    public URI getUri() {
      return URI.create("s3://warehouse");
    }

    @Override
    public FileStatus getFileStatus(Path path) {
      return new FileStatus(0, true, 1, 0, 0, path);
    }

    @Override
    public boolean exists(Path path) {
      return true;
    }

    @Override
    public FileStatus[] listStatus(Path path) {
      return new FileStatus[0];
    }

    /** Only notes the folder, for the tests to read. */
    @Override
    public boolean delete(Path path, boolean recursive) throws IOException {
      Files.writeString(
          Paths.get(System.getenv("SERAC_HIVE_DELETED")), path + "\n", StandardOpenOption.APPEND);
      return true;
    }
  }

  static <T extends Configuration> T configure(Supplier<T> defaults) {
    // The lock tables are made under a configuration of their own, which reads these too.
    System.setProperty("javax.jdo.option.ConnectionURL", DATABASE);
    System.setProperty("datanucleus.schema.autoCreateAll", "true");
    System.setProperty("hive.metastore.schema.verification", "false");
    System.setProperty("hive.metastore.warehouse.dir", "s3://warehouse/managed");
    System.setProperty(
        "metastore.expression.proxy",
        "org.apache.hadoop.hive.metastore.DefaultPartitionExpressionProxy");
    T settings = defaults.get();
    settings.set("fs.s3.impl", NoFolders.class.getName());
    settings.set(
        "metastore.task.threads.always",
        "org.apache.hadoop.hive.metastore.events.EventCleanerTask");
    return settings;
  }

  static void serve(IHMSHandler handler, String port) throws Exception {
    var address = new InetSocketAddress("127.0.0.1", Integer.parseInt(port));
    var server = new TThreadPoolServer.Args(new TServerSocket(address));
    new TThreadPoolServer(server.processor(new TSetIpAddressProcessor<>(handler))).serve();
  }
}
