package serac.oracle;

import java.util.regex.Pattern;

/** Where Serac differs from Java on purpose. docs/reference/metadata.md gives each reason. */
enum Difference {
  NO_CHANGE_NO_FILE,
  VIEW_LOCATION,

  LAST_ADDED_EXISTS(Refuser.JAVA, "Cannot set last (added|version)"),
  ORDER_ID_IGNORED(Refuser.JAVA, "Sort order ID 0 is reserved|Unsorted order ID must be 0"),
  PLAIN_MEANING(Refuser.JAVA, "literal from null|(float|double) value: \\d+$|\"1.5\", the scale"),
  REMOVING_ABSENT_SNAPSHOTS(Refuser.JAVA, "arraySize cannot be negative"),
  STEADY_LOGS(Refuser.JAVA, "Expected sorted snapshot log|Invalid update timestamp"),

  FIXED_UUID(Refuser.SERAC, "Cannot reassign uuid"),
  LOG_LENGTH(Refuser.SERAC, "previous-versions-max must have integer value"),
  MANIFEST_LIST(Refuser.SERAC, "manifest-list is required from v2 on"),
  PARTITION_FIELD_IDS(Refuser.SERAC, "partition field id more than once"),
  READABLE_DEFAULT(Refuser.SERAC, "default as a date value: .\\+10000"),
  SEQUENCE_NUMBER_FALLS(Refuser.SERAC, "older than last sequence number"),
  SKIPPED_ROW_IDS(Refuser.SERAC, "first-row-id is behind"),
  SNAPSHOT_OPERATION(Refuser.SERAC, "operation `merge`"),
  TRANSFORM_WIDTH(Refuser.SERAC, "Invalid transform (truncate:|bucket\\[x])"),
  VIEW_QUERY(Refuser.SERAC, "without specifying a query"),

  /** One update is malformed and another stale, and each side names the one that it met first. */
  TWO_FAULTS(Refuser.BOTH, "Invalid request body");

  /** Who refuses the request. The reason is Java's for JAVA, and otherwise Serac's. */
  private enum Refuser {
    NOBODY,
    JAVA,
    SERAC,
    BOTH
  }

  private final Refuser refuser;
  private final Pattern reason;

  /** A difference in the metadata, which {@link Comparison} recognises. */
  Difference() {
    this(Refuser.NOBODY, "");
  }

  Difference(Refuser refuser, String reason) {
    this.refuser = refuser;
    this.reason = Pattern.compile(reason);
  }

  /** The side that let an update through may still have refused a later one. */
  boolean explains(Verdict java, Verdict serac) {
    if (!serac.accepted() && serac.status() != 400 && serac.status() != 409) {
      return false;
    }
    return switch (refuser) {
      case NOBODY -> false;
      case JAVA -> reason.matcher(java.reason()).find();
      case SERAC -> reason.matcher(serac.reason()).find();
      case BOTH -> !java.accepted() && reason.matcher(serac.reason()).find();
    };
  }
}
