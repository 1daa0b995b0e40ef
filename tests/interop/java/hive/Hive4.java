import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.sql.DriverManager;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hive.metastore.HMSHandler;
import org.apache.hadoop.hive.metastore.HMSHandlerProxyFactory;
import org.apache.hadoop.hive.metastore.IHMSHandler;
import org.apache.hadoop.hive.metastore.conf.MetastoreConf;

/** Hive Metastore 4, on the port that is its argument. */
public final class Hive4 {
  /** What its locks need. Its jars have no code or script that makes these tables. */
  private static final List<String> LOCK_TABLES =
      List.of(
          """
          CREATE TABLE HIVE_LOCKS (
            HL_LOCK_EXT_ID bigint, HL_LOCK_INT_ID bigint, HL_TXNID bigint,
            HL_DB varchar(128), HL_TABLE varchar(256), HL_PARTITION varchar(767),
            HL_LOCK_STATE char(1), HL_LOCK_TYPE char(1),
            HL_LAST_HEARTBEAT bigint, HL_HEARTBEAT_COUNT integer, HL_ACQUIRED_AT bigint,
            HL_USER varchar(128), HL_HOST varchar(128), HL_AGENT_INFO varchar(128),
            HL_BLOCKEDBY_EXT_ID bigint, HL_BLOCKEDBY_INT_ID bigint,
            PRIMARY KEY (HL_LOCK_EXT_ID, HL_LOCK_INT_ID))""",
          "CREATE TABLE NEXT_LOCK_ID (NL_NEXT bigint)",
          "INSERT INTO NEXT_LOCK_ID VALUES (1)",
          "CREATE TABLE AUX_TABLE (MT_KEY1 varchar(128), MT_KEY2 bigint, MT_COMMENT varchar(255))");

  private Hive4() {}

  public static void main(String[] arguments) throws Exception {
    System.setProperty("metastore.txn.use.minhistorylevel", "false");
    System.setProperty("metastore.txn.use.minhistorywriteid", "false");
    Configuration settings = Metastore.configure(MetastoreConf::newMetastoreConf);
    try (var database = DriverManager.getConnection(Metastore.DATABASE, "APP", "mine");
        var statement = database.createStatement()) {
      for (String sql : LOCK_TABLES) {
        statement.execute(sql);
      }
    }
    var handler = new HMSHandler("metastore", settings);
    IHMSHandler retrying = HMSHandlerProxyFactory.getProxy(settings, handler, false);
    Metastore.serve(withLockCallsInTurn(retrying), arguments[0]);
  }

  /** On Derby, its calls about locks hang when several run at once. Alterations still race. */
  private static IHMSHandler withLockCallsInTurn(IHMSHandler handler) {
    Object turn = new Object();
    InvocationHandler inTurn =
        (proxy, method, arguments) -> {
          boolean isAboutLocks = method.getName().matches(".*lock.*|heartbeat");
          synchronized (isAboutLocks ? turn : new Object()) {
            try {
              return method.invoke(handler, arguments);
            } catch (InvocationTargetException thrown) {
              throw thrown.getCause();
            }
          }
        };
    Class<?>[] interfaces = {IHMSHandler.class};
    return (IHMSHandler) Proxy.newProxyInstance(Hive4.class.getClassLoader(), interfaces, inTurn);
  }
}
