package serac.interop;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.HashMap;
import java.util.Map;
import java.util.Properties;
import org.apache.iceberg.Schema;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.rest.RESTCatalog;
import org.apache.iceberg.types.Types;

/** What the programs share. */
final class Tables {
  static final Schema SCHEMA = new Schema(Types.NestedField.optional(1, "id", Types.LongType.get()));

  private static final Namespace NAMESPACE = Namespace.of("java");

  private Tables() {}

  /** Connects with the properties on standard input. */
  static RESTCatalog connect(Map<String, String> more) throws IOException {
    Properties given = new Properties();
    given.load(System.in);
    Map<String, String> properties = new HashMap<>(more);
    given.stringPropertyNames().forEach(key -> properties.put(key, given.getProperty(key)));
    properties.put("io-impl", "org.apache.iceberg.aws.s3.S3FileIO");
    RESTCatalog catalog = new RESTCatalog();
    catalog.initialize("serac", properties);
    if (!catalog.namespaceExists(NAMESPACE)) {
      catalog.createNamespace(NAMESPACE);
    }
    return catalog;
  }

  static TableIdentifier named(String name) {
    return TableIdentifier.of(NAMESPACE, name);
  }

  static void write(FileIO io, String location, byte[] content) throws IOException {
    try (OutputStream file = io.newOutputFile(location).createOrOverwrite()) {
      file.write(content);
    }
  }

  static byte[] read(FileIO io, String location) throws IOException {
    try (InputStream file = io.newInputFile(location).newStream()) {
      return file.readAllBytes();
    }
  }
}
