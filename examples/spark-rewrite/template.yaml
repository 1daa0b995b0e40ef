AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: Spark on EMR Serverless, for the rewrites that Serac leaves to an engine

Parameters:
  CatalogUri:
    Type: String
    Description: The output of that name of the Serac stack.
  CredentialsArn:
    Type: String
    Description: A secret with the client_id and client_secret of the job's principal.
  SubnetIds:
    Type: List<AWS::EC2::Subnet::Id>
    Description: Private subnets with a NAT gateway, through which the job reaches Serac.
  SecurityGroupId:
    Type: AWS::EC2::SecurityGroup::Id
    Description: A group in their VPC that allows outbound HTTPS.
  ReleaseLabel:
    Type: String
    Default: emr-7.12.0
  MaximumCpu:
    Type: String
    Default: 64 vCPU
    Description: For all running jobs together.
  MaximumMemory:
    Type: String
    Default: 256 GB
  RealmName:
    Type: String
    Default: POLARIS
  EventBusName:
    Type: String
    Default: default

Resources:
  JobBucket:
    Type: AWS::S3::Bucket
    Properties:
      PublicAccessBlockConfiguration:
        BlockPublicAcls: true
        BlockPublicPolicy: true
        IgnorePublicAcls: true
        RestrictPublicBuckets: true

  Spark:
    Type: AWS::EMRServerless::Application
    Properties:
      Type: Spark
      ReleaseLabel: !Ref ReleaseLabel
      AutoStartConfiguration: { Enabled: true }
      AutoStopConfiguration: { Enabled: true, IdleTimeoutMinutes: 1 }
      MaximumCapacity: { Cpu: !Ref MaximumCpu, Memory: !Ref MaximumMemory }
      # One policy can make many tables due at once. Their jobs then wait in a queue.
      SchedulerConfiguration: { MaxConcurrentRuns: 4, QueueTimeoutMinutes: 720 }
      NetworkConfiguration:
        SubnetIds: !Ref SubnetIds
        SecurityGroupIds: [!Ref SecurityGroupId]
      RuntimeConfiguration:
        - Classification: spark-defaults
          Properties:
            spark.jars: /usr/share/aws/iceberg/lib/iceberg-spark3-runtime.jar

  # It has no right to any table's files. Serac vends those, for one table at a time.
  JobRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: sts:AssumeRole
            Principal: { Service: emr-serverless.amazonaws.com }
            Condition:
              ArnEquals: { aws:SourceArn: !GetAtt Spark.Arn }
      Policies:
        - PolicyName: job
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [s3:GetObject, s3:ListBucket]
                Resource: [!GetAtt JobBucket.Arn, !Sub "${JobBucket.Arn}/rewrite.py"]
              - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource: !Ref CredentialsArn

  Start:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: start
      Handler: start.handler
      Runtime: python3.13
      Timeout: 30
      Environment:
        Variables:
          APPLICATION_ID: !GetAtt Spark.ApplicationId
          JOB_ROLE_ARN: !GetAtt JobRole.Arn
          JOB_URI: !Sub s3://${JobBucket}/rewrite.py
          CATALOG_URI: !Ref CatalogUri
          CREDENTIALS_ARN: !Ref CredentialsArn
          REALM: !Ref RealmName
      Policies:
        - Statement:
            - Effect: Allow
              Action: emr-serverless:StartJobRun
              Resource: !GetAtt Spark.Arn
            - Effect: Allow
              Action: iam:PassRole
              Resource: !GetAtt JobRole.Arn
              Condition:
                StringEquals: { iam:PassedToService: emr-serverless.amazonaws.com }
      Events:
        RewriteDue:
          Type: EventBridgeRule
          Properties:
            EventBusName: !Ref EventBusName
            Pattern:
              source: [serac]
              detail-type: [serac.rewrite_due]
              detail:
                source: [!Sub "/serac/${RealmName}"]

Outputs:
  JobUri:
    Description: Where to copy rewrite.py.
    Value: !Sub s3://${JobBucket}/rewrite.py
