resource "hopsworksai_cluster" "features" {
  name    = "features"
  version = "3.7.0"

  head {
    instance_type = "m5.2xlarge"
  }

  rondb {
    single_node {
      instance_type = "t3a.xlarge"
    }
  }

  aws_attributes {
    region               = "us-east-2"
    instance_profile_arn = "arn:aws:iam::123456789012:instance-profile/hopsworks"

    bucket {
      name = "features-data"
    }
  }
}
