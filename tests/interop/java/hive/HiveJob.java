import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.Collectors;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hadoop.hive.metastore.HiveMetaStoreClient;
import org.apache.iceberg.DataFiles;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.hive.HiveCatalog;
import org.apache.iceberg.types.Types;

/**
 * A job that knows nothing of Serac. Its arguments are a HiveCatalog's KEY=VALUE properties. It
 * reads lines of "ORDER NAME [VALUE...]", and answers each with a line that starts with "=".
 */
public final class HiveJob {
  private static final Schema ORDERS =
      new Schema(
          Types.NestedField.optional(1, "id", Types.LongType.get()),
          Types.NestedField.optional(2, "item", Types.StringType.get()));

  private HiveJob() {}

  public static void main(String[] arguments) throws Exception {
    Map<String, String> properties = new HashMap<>();
    for (String argument : arguments) {
      properties.put(argument.split("=", 2)[0], argument.split("=", 2)[1]);
    }
    HiveCatalog catalog = new HiveCatalog();
    catalog.setConf(new Configuration());
    catalog.initialize("hive", properties);
    HiveConf settings = new HiveConf();
    settings.set("hive.metastore.uris", properties.get("uri"));
    var hive = new HiveMetaStoreClient(settings);
    var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line = input.readLine(); line != null; line = input.readLine()) {
      System.out.println("=" + obey(catalog, hive, line.split(" ")));
    }
    System.exit(0);
  }

  private static Object obey(HiveCatalog catalog, HiveMetaStoreClient hive, String[] words)
      throws Exception {
    TableIdentifier name = TableIdentifier.parse(words[1]);
    if (words[0].startsWith("create") && !catalog.namespaceExists(name.namespace())) {
      catalog.createNamespace(name.namespace());
    }
    String database = name.namespace().level(0);
    return switch (words[0]) {
      case "create" ->
          catalog
              .buildTable(name, ORDERS)
              .withProperty("engine.hive.lock-enabled", words[2])
              .withProperty("commit.retry.num-retries", "100")
              .withProperty("commit.retry.max-wait-ms", "100")
              .create();
      case "create-view" ->
          catalog
              .buildView(name)
              .withSchema(ORDERS)
              .withDefaultNamespace(name.namespace())
              .withProperty("engine.hive.lock-enabled", words[2])
              .withQuery("spark", "SELECT 1")
              .create();
      case "append" -> append(catalog.loadTable(name), words[2]);
      case "columns" ->
          catalog.loadTable(name).schema().columns().stream()
              .map(Types.NestedField::name)
              .collect(Collectors.joining(","));
      case "set" -> {
        catalog.loadTable(name).updateProperties().set(words[2], words[3]).commit();
        yield name;
      }
      case "drop-in-hive" -> {
        boolean deleteData = true;
        hive.dropTable(database, name.name(), deleteData, false);
        yield name;
      }
      case "create-insert-only" -> {
        var table = hive.getTable(database, words[2]);
        table.setTableName(name.name());
        table.getSd().setLocation("s3://warehouse/managed/" + name);
        hive.createTable(table);
        // Hive 4 does not let this client create such a table outright.
        table.setTableType("MANAGED_TABLE");
        table.setParameters(
            new HashMap<>(
                Map.of("transactional", "true", "transactional_properties", "insert_only")));
        hive.alter_table(database, name.name(), table);
        yield name;
      }
      default -> throw new IllegalArgumentException(words[0]);
    };
  }

  /** Adds a file that is never read, so it need not exist. */
  private static String append(Table table, String name) {
    String path = table.location() + "/data/" + name + ".parquet";
    var file = DataFiles.builder(table.spec()).withPath(path).withFileSizeInBytes(1);
    table.newFastAppend().appendFile(file.withRecordCount(1).build()).commit();
    return path;
  }
}
