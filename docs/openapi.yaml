openapi: 3.0.3
info:
  title: Serac's own routes
  version: "1"
  description: What Serac serves beside the Iceberg REST API and Polaris's APIs.
  license: { name: Apache-2.0 }
servers:
  - url: "{url}/api/catalog"
    variables:
      url: { default: "http://127.0.0.1:8181" }
security:
  - token: []

paths:
  /serac/v1/changes:
    get:
      operationId: listRealmChanges
      summary: Every change in the realm, newest first. Needs the role `service_admin`
      parameters:
        - $ref: "#/components/parameters/pageToken"
        - $ref: "#/components/parameters/pageSize"
      responses: &changes
        "200":
          description: One page. Only the absence of a token marks the last.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Changes" }
        default: &error { $ref: "#/components/responses/Error" }

  /serac/v1/{prefix}/check:
    parameters:
      - &prefix { $ref: "#/components/parameters/prefix" }
    post:
      operationId: checkCatalogStorage
      summary: Tries the catalog's storage. Needs `CATALOG_MANAGE_ACCESS` or `service_admin`
      responses:
        "200":
          description: What was tried, and how to mend what failed.
          content:
            application/json:
              schema:
                type: object
                required: [steps]
                properties:
                  steps: { type: array, items: { type: object } }
        default: *error

  /serac/v1/{prefix}/dropped:
    parameters: [*prefix]
    get:
      operationId: listDropped
      summary: The dropped tables and views on which the caller has `TABLE_LIST` or `VIEW_LIST`
      parameters:
        - $ref: "#/components/parameters/pageToken"
        - $ref: "#/components/parameters/pageSize"
      responses:
        "200":
          description: One page. Only the absence of a token marks the last.
          content:
            application/json:
              schema:
                type: object
                required: [dropped]
                properties:
                  dropped: { type: array, items: { $ref: "#/components/schemas/Dropped" } }
                  next-page-token: { type: string }
        default: *error

  /serac/v1/{prefix}/dropped/{id}/purge:
    parameters:
      - *prefix
      - { name: id, in: path, required: true, schema: { $ref: "#/components/schemas/Id" } }
    post:
      operationId: purgeDropped
      summary: >-
        Schedules the purge of a dropped table, for when it can no longer be undropped. Needs
        `TABLE_DROP` and `TABLE_WRITE_DATA`
      description: >-
        Safe to repeat. 409 for a view, for a table that was imported, registered or unregistered,
        and once the time for an undrop has passed.
      responses:
        "200":
          description: The table, with its purge.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Dropped" }
        default: *error

  /serac/v1/{prefix}/dropped/{id}/revoke:
    parameters:
      - *prefix
      - { name: id, in: path, required: true, schema: { $ref: "#/components/schemas/Id" } }
    post:
      operationId: revokeDropped
      summary: Revokes a role's grants on something dropped. Needs what any revocation needs
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [catalog-role]
              additionalProperties: false
              properties:
                catalog-role: { type: string }
                privilege: { type: string, description: Without it all of the role's grants go. }
      responses:
        "204": { description: Revoked. }
        default: *error

  /serac/v1/{prefix}/import:
    parameters: [*prefix]
    post:
      operationId: import
      summary: >-
        Registers a namespace, table or view of another catalog. Needs `CATALOG_MANAGE_ACCESS` on
        the catalog, or `service_admin`
      description: >-
        Takes names and folders that other routes refuse, and is safe to repeat. 409 if the name is
        another table's, or if Serac and the source have both moved on since the last import.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [kind, path]
              additionalProperties: false
              properties:
                kind: { type: string, enum: [namespace, table, view] }
                path:
                  description: The namespace's levels, then the name of a table or view.
                  type: array
                  items: { type: string }
                metadata-location: { type: string, description: For a table or view. }
                properties:
                  description: For a namespace.
                  type: object
                  additionalProperties: { type: string }
                sync: { type: boolean, description: Move an imported table to this file. }
                dry-run: { type: boolean, description: Write nothing. }
      responses:
        "200":
          description: What was done, or would be.
          content:
            application/json:
              schema:
                type: object
                required: [outcome, warnings, exclusive-folders]
                properties:
                  outcome:
                    type: string
                    enum: [created, updated, unchanged, behind, ahead, dropped]
                  warnings: { type: array, items: { type: string } }
                  exclusive-folders:
                    description: In a dry run, the folders that no other table could then have.
                    type: array
                    items: { type: string }
        default: *error

  /serac/v1/{prefix}/namespaces/{namespace}/mount:
    parameters: &mount [*prefix, $ref: "#/components/parameters/namespace"]
    put:
      operationId: putMount
      summary: >-
        Hands a new namespace to a remote catalog, or replaces a mount's connection. Like each route
        of a mount, needs `CATALOG_MANAGE_ACCESS` on the catalog, or `service_admin`
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [connection]
              additionalProperties: false
              properties:
                connection: { type: object, description: Polaris's `ConnectionConfigInfo`. }
                remote-namespace:
                  description: By default the mount's own name. No levels mount the whole remote.
                  type: array
                  items: { type: string }
                locations:
                  description: Where its tables lie. By default the remote namespace's location.
                  type: array
                  items: { type: string }
      responses: &shown-mount
        "200":
          description: The mount, without its secret.
          content:
            application/json:
              schema:
                type: object
                required: [namespace, connection, remote-namespace, locations, state]
                properties:
                  namespace: &texts { type: array, items: { type: string } }
                  connection: { type: object }
                  remote-namespace: *texts
                  locations: *texts
                  state: { type: string, enum: [mounted, adopting] }
        default: *error
    get:
      operationId: getMount
      summary: Shows a mount
      responses: *shown-mount
    delete:
      operationId: deleteMount
      summary: Removes a mount and its grants, and leaves the remote catalog as it is
      responses: &done
        "204": { description: Done. }
        default: *error

  /serac/v1/{prefix}/namespaces/{namespace}/mount/adoption:
    parameters: *mount
    post:
      operationId: adoptMount
      summary: Takes one step of making a mount a native namespace
      description: >-
        Repeat it until the state is `native`. A step without `after` that meets no failure is the
        last, as is any that gets through with `leave-behind`. Tables of other formats can make every
        pass take several steps: once a pass gets through with nothing adopted, send `as-is`.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                dry-run: { type: boolean, description: Only find what would fail. }
                after: { type: object, description: The last step's `next`. }
                leave-behind: { type: boolean, description: Finish in spite of failures. }
                as-is:
                  type: boolean
                  description: >-
                    Finish now with what earlier steps adopted. With `leave-behind`, even if the remote
                    does not give the namespace's own properties.
      responses:
        "200":
          description: What this step did.
          content:
            application/json:
              schema:
                type: object
                required: [state, adopted, failures]
                properties:
                  state: { type: string, enum: [draining, paused, through, native] }
                  wait-ms: { type: integer, description: While draining. }
                  next: { type: object, description: When paused. }
                  adopted: { type: integer }
                  failures:
                    type: array
                    items:
                      type: object
                      required: [kind, path, error]
                      properties: { kind: { type: string }, path: *texts, error: { type: string } }
        default: *error
    delete:
      operationId: cancelAdoption
      summary: Forwards changes again. 409 once anything has been made native
      responses: *done

  /serac/v1/{prefix}/namespaces/{namespace}/tables/{table}/undrop:
    parameters: &table
      - *prefix
      - &namespace { $ref: "#/components/parameters/namespace" }
      - { name: table, in: path, required: true, schema: { type: string } }
    post:
      operationId: undropTable
      summary: Brings a table back. Needs `TABLE_DROP` on it, and `TABLE_CREATE` where it goes
      parameters: &idempotent
        - $ref: "#/components/parameters/idempotency-key"
      requestBody: &undrop
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                id:
                  description: Which of those dropped under this name. Without it, the latest.
                  allOf: [{ $ref: "#/components/schemas/Id" }]
                destination: { $ref: "#/components/schemas/Name" }
      responses: &restored
        "200":
          description: It is back.
          content:
            application/json:
              schema:
                allOf:
                  - $ref: "#/components/schemas/Name"
                  - type: object
                    required: [id, metadata-location]
                    properties:
                      id: { $ref: "#/components/schemas/Id" }
                      metadata-location: { type: string }
        default: *error

  /serac/v1/{prefix}/namespaces/{namespace}/tables/{table}/history:
    parameters: *table
    get:
      operationId: tableHistory
      summary: A table's changes, newest first. Needs `TABLE_READ_PROPERTIES`
      description: If no table has the name, those of the last one that was dropped under it.
      parameters: &history
        - name: id
          in: query
          description: A dropped one, whatever has its name now.
          schema: { $ref: "#/components/schemas/Id" }
        - $ref: "#/components/parameters/pageToken"
        - $ref: "#/components/parameters/pageSize"
      responses: *changes

  /serac/v1/{prefix}/namespaces/{namespace}/tables/{table}/access:
    parameters: *table
    get:
      operationId: explainAccess
      summary: Why a principal has a privilege or not. For another, needs `TABLE_LIST_GRANTS`
      parameters:
        - name: principal
          in: query
          description: Without it, the caller.
          schema: { type: string }
        - $ref: "#/components/parameters/privilege"
      responses:
        "200":
          description: The verdict, with every chain of roles and grants that leads to it.
          content:
            application/json:
              schema:
                type: object
                required: [principal, privilege, allowed, reason, chains, sufficient-privileges]
                properties:
                  principal: { type: string }
                  privilege: { type: string }
                  allowed: { type: boolean }
                  reason: { type: string }
                  chains: { type: array, items: { $ref: "#/components/schemas/Chain" } }
                  sufficient-privileges: &strings { type: array, items: { type: string } }
        default: *error

  /serac/v1/{prefix}/namespaces/{namespace}/tables/{table}/readers:
    parameters: *table
    get:
      operationId: listReaders
      summary: Who has a privilege on a table. Needs `TABLE_LIST_GRANTS`
      parameters:
        - $ref: "#/components/parameters/privilege"
      responses:
        "200":
          description: Each chain, with the principals that hold its principal role.
          content:
            application/json:
              schema:
                type: object
                required: [readers]
                properties:
                  readers:
                    type: array
                    items:
                      allOf:
                        - $ref: "#/components/schemas/Chain"
                        - type: object
                          required: [principals]
                          properties: { principals: *strings }
        default: *error

  /serac/v1/{prefix}/namespaces/{namespace}/views/{view}/undrop:
    parameters: &view
      - *prefix
      - *namespace
      - { name: view, in: path, required: true, schema: { type: string } }
    post:
      operationId: undropView
      summary: Brings a view back. Needs `VIEW_DROP` on it, and `VIEW_CREATE` where it goes
      parameters: *idempotent
      requestBody: *undrop
      responses: *restored

  /serac/v1/{prefix}/namespaces/{namespace}/views/{view}/history:
    parameters: *view
    get:
      operationId: viewHistory
      summary: A view's changes, newest first. Needs `VIEW_READ_PROPERTIES`
      parameters: *history
      responses: *changes

  /serac/v1/{prefix}/maintenance:
    parameters: [*prefix]
    get:
      operationId: listCatalogHealth
      summary: The health of each table in a catalog that the caller may list and load
      description: Mounted tables are left out.
      parameters: &health-paging
        - $ref: "#/components/parameters/pageToken"
        - name: pageSize
          in: query
          description: More than 25 counts as 25.
          schema: { type: integer, minimum: 1, default: 25 }
      responses: &health-page
        "200":
          description: One page, which can be empty. Only the absence of a token marks the last.
          content:
            application/json:
              schema:
                type: object
                required: [tables]
                properties:
                  tables: { type: array, items: { $ref: "#/components/schemas/TableHealth" } }
                  next-page-token: { type: string }
        default: *error
    put:
      operationId: enableCatalogMaintenance
      summary: Turns maintenance on for a catalog's tables. Needs `TABLE_WRITE_DATA` on it
      description: Of the catalog, the namespaces and the table, the one nearest the table decides.
      requestBody: &enable
        content:
          application/json:
            schema:
              type: object
              description: A number that is left out stays as it was, or as it is further up.
              additionalProperties: false
              properties:
                keep-days: { type: number, minimum: 0, maximum: 36500, nullable: true }
                keep-snapshots: { type: integer, minimum: 1, maximum: 4294967295, nullable: true }
                only-catalog:
                  type: boolean
                  description: >-
                    Says that no other catalog uses the files of the tables that are here now. Needs
                    `CATALOG_MANAGE_ACCESS` on the catalog, or `service_admin`.
      responses: &maintenance-settings
        "200":
          description: What is now in force, before any table's own properties and policies.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/MaintenanceSettings" }
        default: *error
    delete:
      operationId: disableCatalogMaintenance
      summary: Turns it off, except where it is enabled further down. Needs `TABLE_WRITE_DATA`
      responses: *maintenance-settings

  /serac/v1/{prefix}/namespaces/{namespace}/maintenance:
    parameters: [*prefix, *namespace]
    get:
      operationId: listNamespaceHealth
      summary: The health of each table at any depth of a namespace that the caller may list and load
      parameters: *health-paging
      responses: *health-page
    put:
      operationId: enableNamespaceMaintenance
      summary: Turns maintenance on for a namespace's tables. Needs `TABLE_WRITE_DATA` on it
      requestBody: *enable
      responses: *maintenance-settings
    delete:
      operationId: disableNamespaceMaintenance
      summary: Turns it off, except where it is enabled further down. Needs `TABLE_WRITE_DATA`
      responses: *maintenance-settings

  /serac/v1/{prefix}/namespaces/{namespace}/tables/{table}/maintenance:
    parameters: *table
    get:
      operationId: tableHealth
      summary: A table's size, its runs, and what is due or stuck. Needs `TABLE_READ_PROPERTIES`
      responses:
        "200":
          description: Its health, also where maintenance is off.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/TableHealth" }
        default: *error
    put:
      operationId: enableTableMaintenance
      summary: Turns maintenance on for a table. Needs `TABLE_WRITE_DATA`
      requestBody: *enable
      responses: *maintenance-settings
    delete:
      operationId: disableTableMaintenance
      summary: Turns maintenance off for a table. Needs `TABLE_WRITE_DATA`
      responses: *maintenance-settings

  /serac/v1/{prefix}/namespaces/{namespace}/tables/{table}/maintenance/run:
    parameters: *table
    post:
      operationId: requestMaintenance
      summary: Queues a run that does all that is due. Needs `TABLE_WRITE_DATA`
      description: 400 if maintenance is off. Repeat the `GET` until `finished` is true.
      responses: &run-status
        "200":
          description: How far the run has come.
          content:
            application/json:
              schema:
                type: object
                required: [finished, step, run, failures]
                properties:
                  finished: { type: boolean, description: Every run that was asked for has ended. }
                  step:
                    description: What is being done now. Null while no run is under way.
                    type: string
                    nullable: true
                    enum:
                      - data-compaction
                      - manifest-compaction
                      - snapshot-expiry
                      - file-cleanup
                      - orphan-removal
                      - null
                  run: { $ref: "#/components/schemas/MaintenanceRun" }
                  failures:
                    description: The steps that failed when they were last tried.
                    type: array
                    items: &work { $ref: "#/components/schemas/MaintenanceWork" }
        default: *error
    get:
      operationId: maintenanceRun
      summary: The run that is under way, or else the last one. Needs `TABLE_READ_PROPERTIES`
      responses: *run-status

  /serac/v1/{prefix}/namespaces/{namespace}/tables/{table}/maintenance/undo:
    parameters: *table
    post:
      operationId: undoMaintenance
      summary: Brings expired snapshots back, and pauses expiry. Needs `TABLE_WRITE_DATA`
      description: 409 if there is nothing to undo, or if an expiry or a cleanup came first.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                since-ms:
                  description: Undo only the expiries from this time on.
                  type: integer
                  format: int64
                  nullable: true
      responses:
        "200":
          description: They are back, under their own ids.
          content:
            application/json:
              schema:
                type: object
                required: [restored-snapshots, lost-snapshots, metadata-location]
                properties:
                  restored-snapshots: { type: integer }
                  lost-snapshots:
                    description: Those whose files something else has deleted.
                    type: integer
                  metadata-location: { type: string }
        default: *error

  /serac/v1/{prefix}/namespaces/{namespace}/tables/{table}/maintenance/resume:
    parameters: *table
    post:
      operationId: resumeMaintenance
      summary: Ends the pause that an undo began. Needs `TABLE_WRITE_DATA`
      responses: *done

components:
  securitySchemes:
    token: { type: http, scheme: bearer }

  parameters:
    prefix:
      { name: prefix, in: path, required: true, description: The catalog., schema: { type: string } }
    namespace:
      name: namespace
      in: path
      required: true
      description: Its levels, joined by `%1F`.
      schema: { type: string }
    privilege:
      { name: privilege, in: query, schema: { type: string, default: TABLE_READ_DATA } }
    pageToken: { name: pageToken, in: query, schema: { type: string } }
    pageSize:
      name: pageSize
      in: query
      description: More than 500 counts as 500.
      schema: { type: integer, minimum: 1, default: 100 }
    idempotency-key: { name: Idempotency-Key, in: header, schema: { type: string, format: uuid } }

  responses:
    Error:
      description: As in the Iceberg REST API.
      content:
        application/json:
          schema:
            type: object
            required: [error]
            properties:
              error:
                type: object
                required: [message, type, code]
                properties:
                  message: { type: string }
                  type: { type: string }
                  code: { type: integer }

  schemas:
    Id: { type: string, pattern: "^[A-Za-z0-9_-]{16}$" }

    Name:
      type: object
      required: [namespace, name]
      properties:
        namespace: *strings
        name: { type: string }

    Dropped:
      allOf:
        - $ref: "#/components/schemas/Name"
        - type: object
          required:
            [id, kind, metadata-location, dropped-by, dropped-at-ms, recoverable-until-ms, purge]
          properties:
            id: { $ref: "#/components/schemas/Id" }
            kind: { type: string, enum: [table, view] }
            metadata-location: { type: string }
            dropped-by: { type: string }
            dropped-at-ms: &int64 { type: integer, format: int64 }
            recoverable-until-ms: *int64
            purge: { type: string, enum: [none, scheduled, running, stopped] }
            purge-error: { type: string }
            purge-leaves: { type: string }

    Changes:
      type: object
      required: [changes]
      properties:
        changes: { type: array, items: { $ref: "#/components/schemas/Change" } }
        next-page-token: { type: string }

    Change:
      type: object
      required: [principal, action, timestamp-ms, entity-id, detail]
      properties:
        principal: { type: string }
        action: { type: string, example: RENAME_TABLE }
        timestamp-ms: *int64
        entity-id: { $ref: "#/components/schemas/Id" }
        detail: { type: string, example: db.orders to db.sales }
        catalog: { type: string }
        namespace: *strings
        name: { type: string }
        metadata-location: { type: string }
        snapshot-id: *int64
        operation: { type: string, enum: [append, overwrite, delete, replace] }

    Chain:
      type: object
      required: [principal-role, catalog-role, privilege, on-kind, "on"]
      properties:
        principal-role: { type: string }
        catalog-role: { type: string }
        privilege: { type: string, description: As it was granted. }
        on-kind: { type: string, enum: [catalog, namespace, table] }
        "on": *strings

    MaintenanceSettings:
      type: object
      required: [enabled, keep-days, keep-snapshots, undo-window-seconds]
      properties:
        enabled: { type: boolean }
        keep-days: { type: number }
        keep-snapshots: { type: integer }
        undo-window-seconds:
          description: How long a file stays once it is unreachable, and so how long an undo works.
          type: integer

    TableSize:
      type: object
      description: A figure is null if the table's writers left it out.
      required: [snapshots, data-files, delete-files, data-bytes, metadata-bytes]
      properties:
        snapshots: &figure { type: integer, format: int64, nullable: true }
        data-files: *figure
        delete-files: *figure
        data-bytes: *figure
        metadata-bytes: *figure

    MaintenanceWork:
      type: object
      required: [step, reason]
      properties:
        step:
          type: string
          enum: [data-compaction, manifest-compaction, snapshot-expiry, file-cleanup, orphan-removal]
        reason: { type: string }

    MaintenanceRun:
      type: object
      description: Null where a table has had no run.
      nullable: true
      required:
        - started-at-ms
        - finished-at-ms
        - requested
        - before
        - after
        - files-compacted
        - files-written
        - manifests-compacted
        - snapshots-expired
        - files-deleted
        - bytes-deleted
      properties:
        started-at-ms: *int64
        finished-at-ms: *figure
        requested: { type: boolean, description: A user asked for it. }
        before: { $ref: "#/components/schemas/TableSize" }
        after: { $ref: "#/components/schemas/TableSize" }
        files-compacted: *int64
        files-written: *int64
        manifests-compacted: *int64
        snapshots-expired: *int64
        files-deleted: *int64
        bytes-deleted: *int64

    TableHealth:
      allOf:
        - $ref: "#/components/schemas/Name"
        - $ref: "#/components/schemas/MaintenanceSettings"
        - $ref: "#/components/schemas/TableSize"
        - type: object
          required:
            - id
            - small-files
            - reclaimable-bytes
            - undoable-snapshots
            - undoable-until-ms
            - expiry-paused
            - due
            - stuck
            - error
            - last-run
            - runs
          properties:
            id: { $ref: "#/components/schemas/Id" }
            small-files:
              description: At least this many data files are under three quarters of the target size.
              type: integer
              nullable: true
            reclaimable-bytes:
              description: An estimate of what cleanup will delete, without manifests and orphans.
              type: integer
              format: int64
            undoable-snapshots: *int64
            undoable-until-ms: *figure
            expiry-paused: { type: boolean }
            due:
              description: Where maintenance is off, what turning it on would do.
              type: array
              items: *work
            stuck: { type: array, items: *work }
            error:
              description: Why the metadata could not be read. The figures are then null.
              type: string
              nullable: true
            last-run: { $ref: "#/components/schemas/MaintenanceRun" }
            runs:
              description: The recent runs that changed something, newest first.
              type: array
              items: { $ref: "#/components/schemas/MaintenanceRun" }
